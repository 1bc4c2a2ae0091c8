"""`since` and `not_after`, and histories that end with the call or hide one."""

import json

import pytest

import tieout
from support.desk import Desk
from support.policies import answered, call, made, outcome, write_policy
from support.served import Served
from tieout.transcripts.messages import Message, ToolCall, ToolResult

RULES = """
sequence = [
  { id = "tested", tools = ["deploy"], after = ["test"], since = ["edit", "deploy"], same = ["app"] },
  { id = "disputed", tools = ["refund"], not_after = ["chargeback"], same = ["order"] },
]
budget = [{ id = "cap", tools = ["pay"], sum = "amount", limit = 100 }]
"""
ENDINGS = {"!": "It did not work.", "?": "The request timed out."}

#: Earlier calls as tool:value, where ! marks a failure and ? an unknown outcome. The last is checked.
CASES = [
    ("deploy:a", "deny: tested"),
    ("test:a deploy:a", "allow"),
    ("edit:a test:a deploy:a", "allow"),
    ("test:a edit:a deploy:a", "deny: tested"),
    ("test:a edit:a! deploy:a", "deny: tested"),
    ("test:a edit:b deploy:a", "allow"),
    ("test:a edit: deploy:a", "deny: tested"),
    ("test:b deploy:a", "deny: tested"),
    ("test:a test:a! deploy:a", "deny: tested"),
    ("test:a test:a? deploy:a", "deny: tested"),
    ("test:a! test:a deploy:a", "allow"),
    ("test:a deploy:a deploy:a", "deny: tested"),
    ("chargeback:a refund:a", "deny: disputed"),
    ("chargeback:b refund:a", "allow"),
    ("chargeback:a! refund:a", "allow"),
    ("chargeback:a? refund:a", "deny: disputed"),
    ("chargeback:a chargeback:a! refund:a", "deny: disputed"),
    ("chargeback: refund:a", "deny: disputed"),
    ("chargeback:a refund:", "deny: disputed"),
    ("refund:", "allow"),
]


def steps(case):
    for step in case.split():
        tool, value = step.rstrip("!?").split(":")
        yield tool, {"app": value, "order": value} if value else {}, ENDINGS.get(step[-1])


def as_messages(earlier):
    return [
        message
        for tool, args, error in earlier
        for message in (made(tool, args), answered(error or "ok") | {"is_error": bool(error)})
    ]


@pytest.fixture(scope="module")
def policy(tmp_path_factory):
    return write_policy(tmp_path_factory.mktemp("policy"), RULES)


@pytest.fixture(params=["memory", "workspace"])
def gate(request, policy):
    if request.param == "memory":
        return tieout.Gate.load(policy)
    return request.getfixturevalue("desk").workspace.gate(policy)


def test_the_order_of_calls_gives_one_answer_live_and_from_a_history(gate):
    for case, expected in CASES:
        *earlier, (tool, args, _) = steps(case)
        chat = gate.conversation(agent="trader")
        for name, given, error in earlier:
            chat.record(chat.check(call(name, **given)).ticket, error or "ok", failed=bool(error))
        told = call(tool, **args) | {"agent": "trader", "history": as_messages(earlier)}
        assert (case, outcome(chat.check(call(tool, **args))), outcome(gate.check(told))) == (
            case,
            *[expected] * 2,
        )


@pytest.mark.parametrize("case, expected", CASES)
def test_replay_gives_that_answer_too(policy, tmp_path, case, expected):
    (tmp_path / "log.json").write_text(json.dumps({"messages": as_messages(steps(case))}))
    rules = [each.rule for each in tieout.replay(policy, tmp_path / "log.json").findings]
    assert (f"deny: {', '.join(rules)}" if rules else "allow") == expected


def test_a_call_counts_from_when_it_is_allowed_whenever_its_result_comes(gate):
    chat = gate.conversation(agent="trader")
    test = chat.check(call("test", app="a"))
    chat.check(call("edit", app="a"))
    chat.record(test.ticket, "ok")
    chat.check(call("chargeback", order="a"))
    assert not chat.check(call("deploy", app="a"))
    assert not chat.check(call("refund", order="a"))
    chat.record(chat.check(call("test", app="a")).ticket, "ok")
    assert all(chat.check(call("deploy", app="a"), call_id="same") for _ in range(2))


def test_a_failure_that_the_agent_reports_does_not_lift_a_bar(gate):
    chat = gate.conversation(agent="trader", trusted=False)
    chat.record(chat.check(call("chargeback", order="a")).ticket, failed=True)
    chat.add([made("test", {"app": "a"}), answered()])
    assert not chat.check(call("refund", order="a"))
    assert not chat.check(call("deploy", app="a"))


@pytest.mark.parametrize(
    "history, allowed",
    [
        ([made("pay", {"amount": 60})], True),
        ([made("pay", {"amount": 60.0}), made("look", {}, "c2"), answered(id="c2")], True),
        ([made("pay", {"amount": 60}), answered()], False),
        ([made("pay", {"amount": 60}), made("pay", {"amount": 60}, "c2")], False),
        ([made("pay", {"amount": 60, "to": "another"})], False),
        ([made("pay", {"amount": 60}), {"role": "user", "content": "Once more."}], False),
    ],
)
def test_a_history_that_ends_with_the_call_counts_it_once(policy, history, allowed):
    assert tieout.Gate.load(policy).check(call("pay", amount=60) | {"history": history}).allowed is allowed


def test_a_history_that_may_hide_a_call_holds_the_calls_that_depend_on_it(gate):
    chat = gate.conversation(agent="trader")
    chat.add([Message("assistant", unread=("a part of type 'new'",))])
    held = chat.check(call("pay", amount=1))
    assert (outcome(held), held.findings[0].unchecked) == ("review: unread-history", True)
    assert outcome(chat.check(call("refund", order="a"))) == "review: unread-history"
    assert outcome(chat.check(call("pay", amount=101))) == "deny: cap"
    assert chat.check(call("look"))


@pytest.mark.parametrize("failed, expected", [(False, "review: unread-history"), (True, "allow")])
def test_a_payment_of_an_unknown_amount_holds_the_next_unless_it_failed(gate, failed, expected):
    chat = gate.conversation(agent="trader")
    blind, result = ToolCall("c1", "pay", {}, args_missing=True), ToolResult("c1", "pay", "", failed)
    chat.add([Message("assistant", calls=(blind,)), Message("tool", results=(result,))])
    assert outcome(chat.check(call("pay", amount=1))) == expected


def test_a_call_that_has_waited_behind_many_others_still_counts_once_and_can_fail(gate):
    chat = gate.conversation(agent="trader")
    tickets = [chat.check(call("pay", amount=25), call_id=f"old {number}").ticket for number in range(4)]
    for _ in range(130):
        chat.check(call("pay", amount=0))
    assert chat.check(call("pay", amount=25), call_id="old 0").ticket == tickets[0]
    for _ in range(2):
        chat.record(tickets[1], failed=True)
    chat.add(
        [
            answered(id="old 2") | {"is_error": True},
            made("pay", {"amount": 25}, "old 3"),
            answered(id="old 3"),
        ]
    )
    assert [chat.check(call("pay", amount=amount)).allowed for amount in (51, 50)] == [False, True]


def test_a_server_gives_that_answer_too(policy, tmp_path):
    desk = Desk(tmp_path, settings=f"policies.order = {json.dumps(str(policy))}\n")
    with desk.workspace, Served(desk.workspace) as served:
        gate = served.connect("operations", "admin").gate("order")
        for case, expected in CASES:
            *earlier, (tool, args, _) = steps(case)
            chat = gate.conversation(agent="trader")
            for name, given, error in earlier:
                chat.record(chat.check(call(name, **given)).ticket, error or "ok", failed=bool(error))
            assert (case, outcome(chat.check(call(tool, **args)))) == (case, expected)
