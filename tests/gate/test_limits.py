"""`per` and `window`: in memory, in a workspace and over HTTP."""

import datetime as dt
import json
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

import tieout
from support.desk import Desk
from support.policies import answered, call, made, outcome, write_policy
from support.served import Served
from tieout.gate.clock import SECOND, Machine, Reading
from tieout.gate.state import Reach, TallyKey
from tieout.gate.tallies import LocalTallies

RULES = """
budget = [
  { id = "daily", tools = ["refund"], sum = "amount", limit = 5000, per = "agent", window = "24h" },
  { id = "hourly", tools = ["pay"], sum = "amount", limit = 100, window = "1h" },
  { id = "ever", tools = ["grant"], sum = "amount", limit = 100, per = "all" },
]
sequence = [{ id = "weekly", tools = ["gift"], at_most = 2, same = ["customer"], per = "all", window = "7d" }]
"""
HOUR = 3600 * SECOND


def at(hours, tool="refund", **args):
    time = dt.datetime(2025, 3, 1, tzinfo=dt.UTC) + dt.timedelta(hours=hours)
    return call(tool, **args) | {"now": time.isoformat()}


@pytest.fixture
def desk(tmp_path):
    write_policy(tmp_path / "shop", RULES)
    made = Desk(tmp_path, settings='policies.shop = "shop"\n')
    with made.workspace:
        yield made


@pytest.fixture(params=["memory", "workspace", "http"])
def gate(request, tmp_path):
    if request.param == "memory":
        yield tieout.Gate.load(write_policy(tmp_path / "shop", RULES))
    elif request.param == "workspace":
        yield request.getfixturevalue("desk").workspace.gate("shop")
    else:
        with Served(request.getfixturevalue("desk").workspace) as served:
            yield served.connect("ops", "admin").gate("shop")


def ticket(gate, action, agent="trader"):
    """The outcome of an action in a conversation of its own."""
    return outcome(gate.conversation(agent=agent).check(action))


def test_a_window_slides_over_all_conversations_of_an_agent(gate):
    assert ticket(gate, at(0, amount=4000)) == "allow"
    assert ticket(gate, at(12, amount=1000)) == "allow"
    denied = gate.conversation(agent="trader").check(at(23.9, amount=1))
    assert denied.findings[0].detail == "5000 + 1 = 5001; the limit is 5000 for this agent in 24h"
    assert ticket(gate, at(23.9, amount=5000), "research") == "allow"
    assert ticket(gate, at(24, amount=4001)) == "deny: daily"
    assert ticket(gate, at(24, amount=4000)) == "allow"


def test_a_limit_for_all_counts_every_agent_apart_for_each_value(gate):
    assert ticket(gate, at(0, "gift", customer="A")) == "allow"
    assert ticket(gate, at(1, "gift", customer="A"), "research") == "allow"
    assert ticket(gate, at(2, "gift", customer="A")) == "deny: weekly"
    assert ticket(gate, at(2, "gift", customer="B")) == "allow"
    assert ticket(gate, at(168, "gift", customer="A")) == "allow"
    assert ticket(gate, at(0, "grant", amount=100)) == "allow"
    assert ticket(gate, at(50_000, "grant", amount=1), "research") == "deny: ever"


def test_a_window_without_per_keeps_to_one_conversation(gate):
    chat = gate.conversation(agent="trader")
    assert [chat.check(at(hours, "pay", amount=60)).allowed for hours in (0, 0.5, 1)] == [True, False, True]
    assert ticket(gate, at(1, "pay", amount=100)) == "allow"


def test_only_a_known_failure_gives_a_share_back(gate):
    chat = gate.conversation(agent="trader")
    chat.record(chat.check(at(0, amount=5000)).ticket, "No such order.", failed=True)
    chat.record(chat.check(at(1, amount=5000)).ticket, "The request timed out.", failed=True)
    assert ticket(gate, at(2, amount=1)) == "deny: daily"


def test_a_failure_after_the_share_has_left_the_window_frees_nothing_more(gate):
    chat = gate.conversation(agent="trader")
    slow = chat.check(at(0, amount=5000))
    assert ticket(gate, at(25, amount=5000)) == "allow"
    chat.record(slow.ticket, failed=True)
    assert ticket(gate, at(26, amount=1)) == "deny: daily"


def test_a_repeated_check_takes_one_share(gate):
    chat = gate.conversation(agent="trader")
    assert all(chat.check(at(0, amount=3000), call_id="c1") for _ in range(3))
    assert [ticket(gate, at(1, amount=amount)) for amount in (2001, 2000)] == ["deny: daily", "allow"]


def test_an_action_without_a_conversation_takes_its_share_and_its_history_does_not_again(gate):
    first = at(0, amount=2000) | {"agent": "trader"}
    assert gate.check(first)
    assert gate.check(first | {"history": [made("refund", {"amount": 2000}), answered()]})
    assert not gate.check(first)
    assert not gate.check(
        first | {"agent": "research", "history": [made("refund", {"amount": 4000}), answered()]}
    )


def test_a_call_in_the_messages_counts_at_its_own_time_and_only_a_trusted_one_for_others(gate):
    told = [made("refund", {"amount": 5000}) | {"timestamp": at(0)["now"]}, answered()]
    assert not gate.conversation(agent="trader").check(at(20, amount=1) | {"history": told})
    assert [ticket(gate, at(hours, amount=1)) for hours in (21, 24)] == ["deny: daily", "allow"]
    agent = gate.conversation(agent="research", trusted=False)
    agent.add([made("grant", {"amount": 100}), answered()])
    assert not agent.check(call("grant", amount=1))
    assert ticket(gate, call("grant", amount=100)) == "allow"


def test_racing_conversations_spend_a_limit_exactly(gate):
    with ThreadPoolExecutor(8) as pool:
        outcomes = list(pool.map(lambda _: ticket(gate, call("refund", amount=700)), range(24)))
    assert outcomes.count("allow") == 7


def test_a_clock_that_ran_fast_once_frees_nothing_and_blocks_nothing(desk):
    gate = desk.workspace.gate("shop")
    assert ticket(gate, call("refund", amount=3000)) == "allow"
    desk.move_clock(days=365)
    assert ticket(gate, call("refund", amount=9000)) == "deny: daily"
    desk.move_clock(days=-365)
    assert [ticket(gate, call("refund", amount=amount)) for amount in (2001, 2000)] == [
        "deny: daily",
        "allow",
    ]
    desk.move_clock(hours=25)
    assert ticket(gate, call("refund", amount=5000)) == "allow"


def test_a_share_taken_while_the_clock_was_set_back_lasts_a_whole_window(desk):
    gate = desk.workspace.gate("shop")
    desk.move_clock(days=-3)
    assert ticket(gate, call("refund", amount=5000)) == "allow"
    desk.move_clock(days=3)
    assert ticket(gate, call("refund", amount=1)) == "deny: daily"
    desk.move_clock(hours=23)
    assert ticket(gate, call("refund", amount=1)) == "deny: daily"
    desk.move_clock(hours=2)
    assert ticket(gate, call("refund", amount=5000)) == "allow"


def test_time_that_the_uptime_does_not_bear_out_has_not_passed():
    tallies, key, reach = LocalTallies(), TallyKey("all", None, "key"), Reach("rule", "all", 24 * HOUR)

    def reading(wall, uptime):
        return Reading(wall * HOUR, machine=Machine("one", wall * HOUR, uptime * HOUR))

    tallies.take(key, Decimal(7), reach, reading(1000, 1), None)
    clocks = [(1100, 2), (1101, 3), (1003, 4), (1023, 24), (1026, 27)]
    assert [tallies.read(key, reach, reading(*clock)).spent for clock in clocks] == [7, 7, 7, 7, 0]


@given(
    st.lists(st.tuples(st.integers(0, 15), st.integers(0, 9), st.none() | st.integers(0, 30)), max_size=40)
)
def test_a_tally_is_the_sum_of_the_shares_in_its_window(steps):
    tallies, key, reach = LocalTallies(), TallyKey("all", None, "key"), Reach("rule", "all", 24 * HOUR)
    now, shares = 0, {}
    for wait, amount, failing in steps:
        now += wait * HOUR
        shares[tallies.take(key, Decimal(amount), reach, Reading(now), None)] = now, amount
        if failing in shares:
            tallies.give_back(key, Decimal(shares.pop(failing)[1]), failing)
        due = sum(amount for time, amount in shares.values() if time > now - reach.window)
        assert tallies.read(key, reach, Reading(now)).spent == due


def test_a_long_lived_gate_lets_old_shares_go_and_keeps_its_count():
    tallies, key, reach = LocalTallies(), TallyKey("all", None, "key"), Reach("rule", "all", 24 * HOUR)
    for hour in range(5000):
        tallies.take(key, Decimal(1), reach, Reading(hour * HOUR), None)
    assert tallies.get(key).spent == 24
    assert len(tallies.between(key, -1, 5000 * HOUR)) < 2100


def test_a_longer_window_takes_in_the_shares_that_had_left_the_shorter(desk):
    assert ticket(desk.workspace.gate("shop"), at(0, amount=4000)) == "allow"
    assert ticket(desk.workspace.gate("shop"), at(30, amount=1000)) == "allow"
    write_policy(desk.folder / "shop", RULES.replace("24h", "48h"))
    assert ticket(desk.workspace.gate("shop"), at(31, amount=1)) == "deny: daily"


def test_the_use_of_each_limit_is_shown_and_the_decisions_are_recomputed(desk, cli):
    gate = desk.workspace.gate("shop")
    for action in (call("refund", amount=4000.5), call("refund", amount=4000), call("gift", customer="A")):
        ticket(gate, action)
    ticket(gate, call("refund", amount=10), "research")
    uses = desk.workspace.limits("shop")
    assert [(use.rule, use.whose, use.used, use.limit) for use in uses] == [
        ("weekly", "all agents, customer A", 1, 2),
        ("daily", "trader", Decimal("4000.5"), 5000),
        ("daily", "research", 10, 5000),
        ("ever", "all agents", 0, 100),
    ]
    with Served(desk.workspace) as served:
        assert served.connect("risk").limits("shop") == uses
        assert served.connect("risk").limits("shop", agent="research")[1:] == uses[2:]
        with pytest.raises(tieout.InputError):
            served.connect("trader").limits("shop")
    assert "4000.5" in cli("policy", "limits").stdout
    assert len(json.loads(cli("policy", "limits", "shop", "--top", 1, "--json").stdout)) == 3
    assert json.loads(cli("policy", "recompute", "--json").stdout)["same"] == 4
    desk.move_clock(hours=25)
    assert [use.used for use in desk.workspace.limits("shop")] == [1, 0, 0]


def test_policy_test_gives_earlier_calls_a_time_an_agent_and_a_conversation(cli, tmp_path):
    cases = [
        ("deny", 'now = 2025-03-01T10:00:00Z, conversation = "other"'),
        ("deny", 'now = "2025-03-01T10:00:00Z"'),
        ("allow", 'now = 2025-03-01T08:00:00Z, conversation = "other"'),
        ("allow", 'agent = "research"'),
        ("allow", 'conversation = "other", failed = true'),
    ]
    written = "".join(
        f'[[case]]\nname = "case"\nverdict = "{verdict}"\n'
        'action = { agent = "trader", tool = "refund", args = { amount = 2 }, now = 2025-03-02T09:00:00Z }\n'
        f'earlier = [{{ tool = "refund", args = {{ amount = 4999 }}, {options} }}]\n'
        for verdict, options in cases
    )
    done = cli("policy", "test", write_policy(tmp_path / "shop", RULES, files={"tests.toml": written}))
    assert (done.exit_code, "5 of 5 cases passed" in done.stdout) == (0, True)


@pytest.mark.parametrize(
    "rule, cause",
    [
        ('at_most = 1, window = "soon"', "not a length of time"),
        ("at_most = 1, window = 0", "must be more than 0"),
        ('at_most = 1, per = "customer"', "per"),
        ('after = ["look"], per = "all"', "only applies together with 'at_most'"),
        ('at_most = 1, since = ["edit"]', "only applies together with 'after'"),
    ],
)
def test_an_option_that_cannot_apply_is_refused(gate_of, rule, cause):
    with pytest.raises(tieout.InputError, match=f"policy.toml:1.*{cause}"):
        gate_of(f'sequence = [{{ id = "rule", {rule} }}]')


def logged(tmp_path, *conversations):
    """Each conversation is one refund, as its hour or None, its amount and whether it failed."""
    lines = []
    for hours, amount, failed in conversations:
        time = {} if hours is None else {"timestamp": at(hours)["now"]}
        messages = [made("refund", {"amount": amount}) | time, answered() | {"is_error": failed}]
        lines.append(json.dumps({"messages": messages}))
    (tmp_path / "log.jsonl").write_text("\n".join(lines))
    return tieout.replay(write_policy(tmp_path / "shop", RULES), tmp_path / "log.jsonl")


def test_replay_applies_a_limit_in_the_order_of_the_times(tmp_path):
    result = logged(tmp_path, (5, 4000, False), (40, 4000, False), (1, 4000, False), (2, 4000, True))
    assert [(each.rule, each.transcript) for each in result.findings] == [("daily", 0)]
    assert ([each.transcript for each in result.attempts], result.unchecked) == ([3], [])


def test_replay_without_times_does_not_pass_and_names_a_plain_excess_once(tmp_path):
    result = logged(tmp_path, (None, 4000, False), (None, 4000, False))
    assert (result.verdict, [each.rule for each in result.unchecked]) == ("review", ["no-time"] * 2)
    assert [each.rule for each in logged(tmp_path, (1, 6000, False)).findings] == ["daily"]
