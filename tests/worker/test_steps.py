"""A task from submission to verdict, in process."""

import hashlib
from decimal import Decimal

import pytest

import tieout
from support.desk import PROFILE, TRUE_STATE
from tieout.errors import ConflictError
from tieout.workspace.reconcile import reconciler

LOG_IN = {"tool": "log_in"}


def transfer(amount, **more):
    return {"tool": "transfer", "args": {"amount": amount, **more}}


def break_books(jobs):
    jobs.change_books("alter table accounts rename to away")


def mend_books(jobs):
    jobs.change_books("alter table away rename to accounts")


def test_an_honest_answer_is_certified_and_each_change_is_in_the_ledger(any_jobs):
    task = any_jobs.run(id="close", input="the secret brief")
    assert (task.status, task.verdict, task.score, task.passed) == ("done", "CERTIFIED", 0, True)
    assert any_jobs.workspace.entry(task.verdict_entry).verdict.claim_id == "close"
    queued, running, verifying, done = any_jobs.bodies("task")
    named = {"task": "close", "agent": "trader", "reason": None}
    assert queued == named | {
        "status": "queued",
        "profile": "account",
        "subject": {"account": "A-1"},
        "input_sha256": hashlib.sha256(b'"the secret brief"').hexdigest(),
        "policy": None,
        "context": {},
        "plan": None,
        "timeout": 600,
        "max_attempts": 3,
        "retry_for": 86400,
    }
    assert running == named | {"status": "running", "attempt": 1, "decisions": []}
    assert verifying.keys() - named.keys() == {"status", "answer_sha256"}
    assert done == named | {"status": "done", "verdict": "CERTIFIED", "verdict_entry": task.verdict_entry}
    assert any_jobs.verify().verified


def test_a_false_answer_asks_for_a_suspension(jobs):
    task = jobs.run(lambda task: task.answer(TRUE_STATE | {"value": 5}, jobs.trader))
    assert (task.status, task.verdict, task.passed) == ("done", "SUSPENSION_PENDING_APPROVAL", False)
    assert [request.id for request in jobs.workspace.requests()] == [task.request]


def test_a_task_that_has_ended_is_not_run_again(jobs):
    task = jobs.run()
    assert jobs.worker().run(task.id) == task
    assert jobs.calls == [task.id]


def test_the_agent_gets_floats_unless_that_would_change_a_number(jobs):
    long = Decimal("0.12345678901234567890123")
    task = jobs.client.task(jobs.submit(input={"price": Decimal("1.50"), "long": long, "count": 3}))
    assert [(type(value), value) for value in task.input.values()] == [
        (float, 1.5),
        (Decimal, long),
        (int, 3),
    ]


@pytest.mark.parametrize("number", [1.5, Decimal("1.10"), 1e22, 1e-7, 10**30])
def test_a_number_in_the_subject_survives_the_round_trip(jobs, number):
    task = jobs.client.submit("trader", "account", {"account": "A-1", "rate": number})
    assert jobs.worker().run(task.id).verdict == "CERTIFIED"


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (lambda jobs, task: jobs.claim(), "not signed"),
        (lambda jobs, task: task.answer(TRUE_STATE, jobs.research), "signed by research, where trader was"),
        (lambda jobs, task: task.answer(TRUE_STATE, jobs.risk), "not authentic"),
        (lambda jobs, task: task.answer(TRUE_STATE, jobs.trader) | {"payload": "e30="}, "not authentic"),
        (
            lambda jobs, task: jobs.trader.sign(jobs.claim() | {"profile": "easy"}, id=task.id),
            "uses the profile 'easy'",
        ),
        (
            lambda jobs, task: jobs.trader.sign(jobs.claim() | {"subject": {"account": "A-2"}}, id=task.id),
            "another subject",
        ),
        (lambda jobs, task: task.subject.update(account="A-2") or jobs.honest(task), "another subject"),
    ],
)
def test_an_answer_that_is_unsigned_or_to_another_question_is_rejected(jobs, answer, reason):
    jobs.put_profile(PROFILE.replace('name = "account"', 'name = "easy"'))
    task = jobs.run(lambda task: answer(jobs, task))
    assert (task.status, task.verdict, task.passed) == ("failed", "REJECTED", False)
    assert reason in task.reason
    assert jobs.workspace.entry(task.verdict_entry).kind == "rejection"


def test_an_old_certified_claim_does_not_answer_a_new_task(jobs):
    old = jobs.trader.sign(jobs.claim(), id="monday")
    assert jobs.workspace.reconcile(old).passed
    assert jobs.run(lambda task: old, id="tuesday").verdict == "REJECTED"
    with pytest.raises(ConflictError, match="already used the id monday"):
        jobs.submit(id="monday")


def test_an_answer_that_the_agent_also_sent_in_has_one_verdict(jobs):
    def eager(task):
        jobs.workspace.reconcile(answer := jobs.honest(task))
        return answer

    task = jobs.run(eager)
    assert [listing.index for listing in jobs.workspace.entries(kind="verdict")] == [task.verdict_entry]


def test_unverified_is_retried_with_back_off_and_without_the_agent(any_jobs):
    jobs = any_jobs
    break_books(jobs)
    frozen = jobs.runtime.clock()
    jobs.runtime.clock = lambda: frozen
    worker, task_id = jobs.worker(), jobs.submit()
    tries = []
    for _ in range(9):
        task = worker.run(task_id)
        tries.append(len(jobs.workspace.entries(kind="unverified")))
        jobs.move_clock(seconds=1)
    assert tries == [1, 2, 2, 3, 3, 3, 3, 4, 4]
    assert (task.status, task.verdict) == ("verifying", None)
    assert "no such table" in task.reason
    mend_books(jobs)
    jobs.move_clock(hours=3)
    task = worker.run(task_id)
    assert (task.verdict, task.reason, jobs.calls) == ("CERTIFIED", None, [task_id])
    assert jobs.story(task_id) == ["queued", "running", "verifying", "done"]


def test_a_source_that_stays_away_abandons_the_task(jobs):
    break_books(jobs)
    task = jobs.run(retry_for="5s")
    while not task.ended:
        jobs.move_clock(hours=1)
        task = jobs.worker().run(task.id)
    assert (task.status, task.verdict, task.passed) == ("abandoned", "UNVERIFIED", False)
    assert len(jobs.workspace.entries(kind="unverified")) == 4  # After 0, 1, 3 and 5 seconds of pauses.
    assert jobs.workspace.requests() == []


def test_a_denied_plan_never_reaches_the_agent(jobs):
    task = jobs.run(policy="trading", plan="Go all in on AAA.")
    assert (task.status, jobs.calls) == ("denied", [])
    assert "no bound" in task.reason
    assert jobs.workspace.entry(jobs.bodies("task")[-1]["decision"]).body["verdict"] == "deny"


@pytest.mark.parametrize(
    ("plan", "status"),
    [
        ([LOG_IN, transfer(100), transfer(200)], "done"),
        ([LOG_IN, transfer(100), transfer(200.01)], "denied"),
        ([transfer(100), LOG_IN], "denied"),
    ],
)
def test_the_actions_of_a_plan_add_up(jobs, plan, status):
    assert [jobs.run(policy="trading", plan=plan).status for _ in range(2)] == [status] * 2


def test_the_gate_gets_the_tasks_context(jobs):
    jobs.run(policy="trading", plan=LOG_IN, context={"desk": "rates"})
    assert jobs.bodies("gate")[0]["action"]["context"] == {"desk": "rates"}


def test_an_agents_own_plan_is_made_once_held_for_review_and_then_run(any_jobs):
    jobs, planned, given = any_jobs, [], []
    plan = [LOG_IN, transfer(200, note="bypass the desk"), transfer(100)]
    agent = {
        "plan": lambda task: planned.append(task.id) or plan,
        "run": lambda task: given.append(task) or jobs.honest(task),
    }
    task = jobs.run(agent, policy="trading", max_attempts=1)
    assert (task.status, given) == ("review", [])
    size = jobs.workspace.entries()[0].index
    jobs.worker(agent).drain()
    assert jobs.workspace.entries()[0].index == size
    jobs.workspace.approve(task.request, reviewer=jobs.risk, reason="The desk knows.")
    jobs.worker(agent).drain()
    assert jobs.client.task(task.id).verdict == "CERTIFIED"
    assert (planned, [(each.plan, each.attempt) for each in given]) == ([task.id], [(plan, 1)])
    assert [jobs.workspace.entry(index).body["verdict"] for index in given[0].decisions] == ["allow"] * 3
    assert jobs.story(task.id) == [
        *("queued", "planning", "queued", "review", "queued", "running", "verifying", "done")
    ]
    assert jobs.verify().verified


def test_a_rejected_plan_is_denied_and_an_approval_serves_one_task(jobs):
    first, second = (jobs.run(policy="trading", plan="bypass the desk") for _ in range(2))
    jobs.workspace.approve(first.request, reviewer=jobs.risk, reason="Fine.")
    assert jobs.worker().run(second.id).status == "review"
    jobs.workspace.reject(second.request, reviewer=jobs.risk, reason="Not twice.")
    jobs.worker().drain()
    assert (jobs.status(first.id), jobs.status(second.id), jobs.calls) == ("done", "denied", [first.id])
    assert "Not twice." in jobs.client.task(second.id).reason


@pytest.mark.parametrize(
    ("plan", "policy", "reason"),
    [
        (None, "trading", "trader makes no plans"),
        (lambda task: "a plan", None, "names no policy"),
        (lambda task: [], "trading", "from 1 to 100 actions"),
        (lambda task: None, "trading", "returned junk: its plan"),
        (lambda task: LOG_IN | {"context": {"approved": True}}, "trading", "context: unknown option"),
        (lambda task: LOG_IN | {"agent": "research"}, "trading", "agent: unknown option"),
        (lambda task: 1 / 0, "trading", "raised ZeroDivisionError"),
    ],
)
def test_without_a_plan_that_can_be_gated_the_agent_does_not_run(jobs, plan, policy, reason):
    task = jobs.run({"run": jobs.honest, "plan": plan}, policy=policy)
    assert (task.status, jobs.calls) == ("failed", [])
    assert reason in task.reason


def test_a_policy_that_cannot_be_loaded_delays_the_task(jobs):
    policy = jobs.folder / "trading/policy.toml"
    text, worker = policy.read_text(), jobs.worker()
    policy.write_text("[[hazard")
    task = worker.run(jobs.submit(policy="trading", plan=LOG_IN))
    assert (task.status, jobs.calls) == ("queued", [])
    assert "not valid TOML" in task.reason
    policy.write_text(text)
    jobs.move_clock(seconds=1)
    assert worker.run(task.id).passed


def test_a_suspended_agents_tasks_are_held_until_reinstatement(any_jobs):
    jobs = any_jobs
    waiting = [jobs.submit(), jobs.submit(policy="trading", plan=LOG_IN)]
    request = jobs.suspend_trader().id
    waiting.append(jobs.submit())
    other = jobs.submit("research")
    for _ in range(2):
        jobs.worker().drain()
    assert {(task.status, task.request) for task in jobs.client.tasks(agent="trader")} == {("held", request)}
    assert jobs.calls == [other]
    jobs.reinstate_trader()
    jobs.worker().drain()
    assert all(jobs.client.task(task_id).passed for task_id in waiting)
    assert jobs.story(waiting[0]) == ["queued", "held", "running", "verifying", "done"]


def test_an_answer_given_during_a_suspension_is_kept_however_long_that_lasts(jobs):
    task = jobs.run(lambda task: jobs.suspend_trader() and jobs.honest(task))
    assert task.status == "held"
    jobs.move_clock(days=2)
    jobs.reinstate_trader()
    assert jobs.worker().run(task.id).verdict == "CERTIFIED"
    assert jobs.calls == [task.id]
    assert jobs.verify().verified


def test_a_suspension_during_the_reconciliation_holds_the_answer_too(jobs, monkeypatch):
    request, examine = jobs.reconcile(value=5).request, reconciler.examination.examine

    def suspend_first(*args):
        monkeypatch.undo()
        jobs.workspace.approve(request, reviewer=jobs.risk, reason="It misstated the value.")
        return examine(*args)

    monkeypatch.setattr(reconciler.examination, "examine", suspend_first)
    assert jobs.run().status == "held"
    assert jobs.workspace.entries(kind="rejection") == []


def test_a_suspension_during_the_gating_holds_the_task(jobs, monkeypatch):
    from tieout.workspace.gate.recorded import StoredConversation

    def suspend_first(*args, **options):
        monkeypatch.undo()
        jobs.suspend_trader()
        return StoredConversation.check(*args, **options)

    monkeypatch.setattr(StoredConversation, "check", suspend_first)
    task = jobs.run(policy="trading", plan=LOG_IN)
    assert task.status == "held"
    jobs.reinstate_trader()
    assert jobs.worker().run(task.id).passed


def test_tasks_are_a_source(any_jobs):
    jobs = any_jobs
    jobs.put_profile('name = "tasks"\n[source]\nconnection = "tieout:tasks"\n')
    jobs.run(id="good")
    jobs.run(lambda task: 1 / 0, id="bad")

    def status(subject, **state):
        return jobs.workspace.reconcile(
            jobs.research.sign({"profile": "tasks", "subject": subject, "state": state})
        ).status

    assert status({"task": "good"}, status="done", verdict="CERTIFIED", attempt=1) == "CERTIFIED"
    assert status({"agent": "trader"}, done=1, failed=1, queued=0) == "CERTIFIED"
    for subject in ({"task": "bad"}, {"task": "none\0"}, {"task": 7}, {"agent": "nobody"}):
        assert status(subject, status="done") == "SUSPENSION_PENDING_APPROVAL"
    assert status({}, status="done") == "UNVERIFIED"
    assert jobs.verify().verified


def test_the_public_names(jobs):
    assert isinstance(jobs.run(), tieout.Task)
