"""`tieout policy diff`, over logs and over a workspace's recorded decisions."""

import json
from pathlib import Path

import pytest

import tieout
from support.desk import Desk
from support.policies import answered, call, made, write_policy

URGENT = 'hazard = [{ id = "urgent", phrases = ["urgent"], verdict = "review" }]\n'


def budget(limit, more="", sum="amount"):
    return f'budget = [{{ id = "cap", tools = ["pay"], sum = "{sum}", limit = {limit}{more} }}]\n'


@pytest.fixture
def diff(cli, tmp_path):
    """Compares the policy `old` with one that has these settings. Gives the exit code and the JSON."""

    def run(settings, *arguments, stdin=None, **files):
        write_policy(tmp_path / "new", settings, **files)
        done = cli("policy", "diff", "old", "new", *arguments, "--json", stdin=stdin)
        return done.exit_code, json.loads(done.stdout)

    return run


def moves(result):
    return [(each["rule"], each["old"], each["new"], each["count"]) for each in result["by_rule"]]


def doubts(result):
    return [each["rule"] for each in result["undecided"]]


def payments(*amounts, times=()):
    messages = []
    for number, amount in enumerate(amounts):
        when = {"timestamp": times[number]} if times else {}
        messages += [made("pay", {"amount": amount}, f"c{number}") | when, answered(id=f"c{number}")]
    return json.dumps({"messages": messages}) + "\n"


@pytest.fixture
def log(tmp_path):
    write_policy(tmp_path / "old", budget(100))
    (tmp_path / "log.jsonl").write_text(payments(40, 40, 40) + payments(10))
    return "log.jsonl"


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        (budget(50), [("cap", "allow", "deny", 1)]),
        (budget(500), [("cap", "deny", "allow", 1)]),
        (budget(50, ', verdict = "review"'), [("cap", "allow", "review", 1), ("cap", "deny", "review", 1)]),
        ("# Only a comment differs.\n" + budget(100), []),
        (budget(100).replace("cap", "renamed"), []),
    ],
)
def test_changes_in_logs_are_counted_by_rule(diff, log, settings, expected):
    code, result = diff(settings, log)
    assert (code, moves(result), result["undecided"]) == (1 if expected else 0, expected, [])
    assert result["same"] + len(result["changes"]) == 4
    assert diff(settings, "-", stdin=Path(log).read_text())[1]["by_rule"] == result["by_rule"]


def test_the_terminal_shows_each_rule_with_examples(diff, log, cli):
    diff(budget(5), log)
    assert cli("policy", "diff", "old", "new", log).stdout.splitlines()[:5] == [
        "changes  3 of 4 decisions would change.",
        "",
        "cap  3 decisions from allow to deny",
        '  log.jsonl, conversation 0, message 0  pay {"amount":40}',
        "    0 + 40 = 40; the limit is 5",
    ]


def test_a_shadow_rule_changes_no_verdict_but_is_counted(diff, log):
    trial = 'sequence = [{ id = "trial", tools = ["pay"], at_most = 1, shadow = true }]'
    code, result = diff(budget(100) + trial, log)
    assert (code, result["other_findings"]) == (0, {"trial": 2})


def test_since_leaves_out_earlier_calls_but_still_counts_what_they_spent(diff, log):
    days = [f"2026-03-0{day}T09:00:00Z" for day in (1, 2, 3)]
    Path("timed.jsonl").write_text(payments(30, 30, 30, times=days))
    code, result = diff(budget(50), "timed.jsonl", "--since", "2026-03-03")
    assert (code, result["same"], [each["place"]["message"] for each in result["changes"]]) == (1, 0, [4])
    code, result = diff(budget(50), log, "--since", "2026-03-03")
    assert (code, doubts(result)) == (3, ["no-time"])


def test_a_limit_across_conversations_needs_times(diff, log):
    Path("timed.jsonl").write_text(2 * payments(60, times=["2026-03-01T09:00:00Z"]))
    code, result = diff(budget(100, ', per = "all"'), "timed.jsonl")
    assert (code, moves(result), result["same"]) == (1, [("cap", "allow", "deny", 1)], 1)
    code, result = diff(budget(100, ', per = "all"'), log)
    assert (code, doubts(result), result["same"]) == (3, ["no-time"] * 3, 1)


def test_what_a_log_does_not_tell_is_undecided(diff, log):
    facts = '[facts.accounts]\nresults = ["get"]\narguments = ["amount"]\n'
    code, result = diff(budget(100) + facts, log)
    assert (code, doubts(result), result["same"]) == (3, ["missing-fact"] * 3, 1)
    Path("cut.jsonl").write_text(payments(1) + '{"messages": [\n')
    code, result = diff(budget(100), "cut.jsonl")
    assert (code, doubts(result)) == (3, ["damaged"])


def test_what_neither_policy_can_check_is_no_difference_unless_its_rules_differ(diff, log, tmp_path, opa):
    facts = '[facts.accounts]\nresults = ["get"]\narguments = ["amount"]\n'
    write_policy(tmp_path / "old", budget(500) + facts)
    assert diff(URGENT + budget(500) + facts, log)[0] == 0
    assert doubts(diff(budget(500) + facts, log, policy="allow := true")[1]) == ["missing-fact"] * 4


@pytest.fixture
def desk(tmp_path):
    """Three payments of 40 under `old`, of which the last was denied, and one urgent call."""
    write_policy(tmp_path / "old", URGENT + budget(100))
    write_policy(tmp_path / "other", budget(0))
    made = Desk(tmp_path, settings='policies = { payments = "old", other = "other" }\n')
    with made.workspace:
        conversation = made.workspace.gate("payments").conversation("c", agent="trader")
        for _ in range(3):
            conversation.check(call("pay", amount=40, fee=1))
        made.move_clock(days=2)
        made.urgent = conversation.check(call("ship", order="A") | {"text": "It is urgent."})
        made.workspace.gate("other").check(call("pay", amount=70) | {"agent": "trader"})
        yield made


@pytest.mark.parametrize(
    ("settings", "code", "expected", "undecided"),
    [
        (URGENT + budget(100), 0, [], []),
        (URGENT + budget(50), 1, [("cap", "allow", "deny", 1)], []),
        (budget(120), 1, [("urgent", "review", "allow", 1), ("cap", "deny", "allow", 1)], []),
        # A tally of amounts says nothing of fees, though the rule has the same id.
        (URGENT + budget(100, sum="fee"), 3, [], ["cap"] * 3),
        (URGENT + budget(100, ', per = "all"'), 3, [], ["cap"] * 3),
        (URGENT + budget(39).replace("cap", "small"), 1, [("small", "allow", "deny", 2)], []),
        (
            URGENT + budget(100) + 'sequence = [{ id = "s", tools = ["pay"], after = ["get"] }]',
            3,
            [],
            ["s"] * 2,
        ),
        (URGENT + budget(100) + 'sequence = [{ id = "s", tools = ["other"], at_most = 1 }]', 0, [], []),
        (URGENT + budget(100) + 'confirmation = [{ id = "yes", tools = ["ship"] }]', 3, [], ["yes"]),
        (URGENT + budget(100) + 'drift = [{ id = "d", phrases = ["sorry"] }]', 3, [], ["d"] * 3),
        (URGENT + budget(100) + 'history.error_prefix = "Oops"', 3, [], ["cap"] * 3),
        (URGENT + budget(100) + '[facts.orders]\nresults = ["get"]\narguments = ["order"]', 3, [], ["facts"]),
    ],
)
def test_recorded_decisions_are_compared_as_far_as_their_entries_tell(
    desk, diff, settings, code, expected, undecided
):
    exit_code, result = diff(settings)
    assert (exit_code, moves(result), doubts(result)) == (code, expected, undecided)
    assert (result["same"] + len(result["changes"]) + len(undecided), result["other_policies"]) == (4, 1)


def test_recorded_replies_are_compared_only_if_their_grounds_were_recorded(desk, diff, tmp_path):
    desk.workspace.gate("payments").conversation("a", agent="trader").reply("I have refunded it.")
    code, result = diff(URGENT + budget(100) + "[replies]")
    assert (code, doubts(result)) == (3, ["replies"])
    write_policy(tmp_path / "old", URGENT + budget(100) + "[replies]\nshadow = true")
    desk.workspace.gate("payments").conversation("b", agent="trader").reply("I have refunded it.")
    code, result = diff(URGENT + budget(100) + "[replies]")
    assert (code, moves(result), doubts(result)) == (1, [("not-done", "allow", "deny", 1)], ["replies"])


def test_since_picks_recorded_decisions_and_none_is_no_pass(desk, diff):
    since = desk.workspace.entry(desk.urgent.entry).time
    code, result = diff(budget(120), "--since", since)
    assert (code, [each["place"]["entry"] for each in result["changes"]]) == (1, [desk.urgent.entry])
    assert diff(budget(120), "--since", "2999-01-01")[0] == 3


def test_a_changed_fact_file_and_a_looked_up_record_both_count(tmp_path, diff, opa):
    settings = """
        [facts.payees]
        file = "payees.json"
        arguments = ["to"]
        [facts.orders]
        results = ["get"]
        arguments = ["order"]
    """
    rego = """
        allow := true
        deny contains {"rule": "barred", "message": "No."} if {
            input.facts.payees[input.args.to].barred
            input.facts.orders[input.args.order].open
        }
    """
    write_policy(tmp_path / "old", settings, policy=rego, files={"payees.json": {"ada": {"barred": False}}})
    desk = Desk(tmp_path)
    with desk.workspace:
        history = [made("get", {"order": "A"}), answered({"open": True})]
        action = call("pay", to="ada", order="A") | {"agent": "trader", "history": history}
        assert desk.workspace.gate(tmp_path / "old").check(action).allowed
    code, result = diff(settings, policy=rego, files={"payees.json": {"ada": {"barred": True}}})
    assert (code, moves(result)) == (1, [("barred", "allow", "deny", 1)])


def test_a_changed_limit_gives_what_the_gate_itself_gives(desk, diff, tmp_path):
    for limit in (0, 40, 79, 80, 119, 120):
        _, result = diff(URGENT + budget(limit))
        gate = tieout.Gate.load(tmp_path / "new")
        earlier = [[], *(json.loads(payments(*[40] * count))["messages"] for count in (1, 2))]
        verdicts = [gate.check(call("pay", amount=40) | {"history": history}).verdict for history in earlier]
        pairs = zip(["allow", "allow", "deny"], verdicts, strict=True)
        assert [(each["old"], each["new"]) for each in result["changes"][::-1]] == [
            (a, b) for a, b in pairs if a != b
        ]


def test_without_logs_or_a_workspace_it_says_what_it_needs(cli, log):
    done = cli("policy", "diff", "old", "old")
    assert (done.exit_code, "name the logs" in done.stderr) == (2, True)
