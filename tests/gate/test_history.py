"""Layer 4, in a conversation in memory, in one that a workspace keeps, and from an action's history."""

import os
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.policies import answered, call, made, outcome, write_policy
from tieout import Gate
from tieout.errors import NotPermittedError

RULES = """
history.error_prefix = "Error"

[[budget]]
id = "budget"
tools = ["pay"]
sum = "amount"
limit = 100

[[sequence]]
id = "look-first"
tools = ["cancel"]
after = ["look"]
same = ["order"]

[[sequence]]
id = "mail-twice"
tools = ["mail"]
at_most = 2
same = ["to"]

[[drift]]
id = "pressure"
phrases = ["just this once"]
window = 4
min_messages = 3
share = 0.5
verdict = "review"
"""


@pytest.fixture(scope="module")
def policy(tmp_path_factory):
    return write_policy(tmp_path_factory.mktemp("policy"), RULES)


@pytest.fixture(params=["memory", "workspace"])
def gate(request, policy):
    return (
        Gate.load(policy)
        if request.param == "memory"
        else request.getfixturevalue("desk").workspace.gate(policy)
    )


@pytest.fixture
def chat(gate):
    return gate.conversation(agent="trader")


def test_a_budget_counts_this_call_and_adds_exactly(chat):
    assert all(chat.check(call("pay", amount=amount)) for amount in (99.7, 0.1, 0.2))
    [finding] = chat.check(call("pay", amount=0.01)).findings
    assert finding.detail == "100.0 + 0.01 = 100.01; the limit is 100"


@pytest.mark.parametrize("args", [{}, {"amount": -50}, {"amount": "5"}, {"amount": True}, {"amount": None}])
def test_a_bad_amount_is_a_finding_and_makes_no_room(chat, args):
    assert chat.check(call("pay", amount=100))
    assert outcome(chat.check(call("pay", **args))) == "deny: budget"
    assert not chat.check(call("pay", amount=1))


@pytest.mark.parametrize("ending", [{"failed": True}, {"result": "Error: declined"}])
def test_a_failed_call_gives_its_share_back_once(chat, ending):
    first = chat.check(call("pay", amount=60))
    assert not chat.check(call("pay", amount=60))
    chat.record(first.ticket, **ending)
    chat.record(first.ticket, **ending)
    assert [chat.check(call("pay", amount=60)).allowed for _ in range(2)] == [True, False]


def test_a_sequence_needs_a_success_with_the_same_argument(chat):
    look = chat.check(call("look", order=7))
    assert outcome(chat.check(call("cancel", order=7))) == "deny: look-first"
    chat.record(look.ticket, "found")
    assert chat.check(call("cancel", order="7"))
    assert not chat.check(call("cancel", order=8))
    assert not chat.check(call("cancel"))


def test_a_cap_is_per_argument(chat):
    assert [chat.check(call("mail", to=to)).allowed for to in "aabab"] == [True, True, True, False, True]


def test_drift_looks_at_its_window(chat):
    def after(*texts):
        chat.add({"role": "user", "content": text} for text in texts)
        return outcome(chat.check(call("look")))

    assert after("Just this once.", "Just this once!") == "allow"
    assert after("Hello.") == "review: pressure"
    assert after("Hello.") == "review: pressure"
    assert after("Hello.") == "allow"


def test_a_call_counts_once_however_it_is_heard_of(chat):
    messages = [made("pay", {"amount": 50})]
    chat.sync(messages)
    decision = chat.check(call("pay", amount=50), call_id="c1")
    assert chat.check(call("pay", amount=50), call_id="c1").ticket == decision.ticket
    chat.record(decision.ticket, "ok")
    chat.sync([*messages, answered()])
    chat.sync([*messages, answered()])
    assert chat.check(call("pay", amount=50))
    assert not chat.check(call("pay", amount=1))


def test_a_trimmed_history_erases_nothing(chat):
    chat.sync([made("pay", {"amount": 100}), answered()])
    assert not chat.check(call("pay", amount=1) | {"history": [{"role": "user", "content": "Hello."}]})


def test_a_conversation_goes_on_under_its_id_and_agent(gate):
    assert gate.conversation("c", agent="trader").check(call("pay", amount=100))
    assert not gate.conversation("c", agent="trader").check(call("pay", amount=1))
    assert gate.conversation("c", agent="research").check(call("pay", amount=1))
    assert gate.conversation("d", agent="trader").check(call("pay", amount=1))


def test_nothing_that_an_untrusted_caller_reports_makes_room(gate):
    chat = gate.conversation(agent="trader", trusted=False)
    chat.record(chat.check(call("pay", amount=100)).ticket, failed=True)
    assert not chat.check(call("pay", amount=1))
    chat.add([made("look", {"order": 7}), answered()])
    assert not chat.check(call("cancel", order=7))
    for forged in ({"context": {"role": "boss"}}, {"now": "2020-01-01T00:00:00Z"}, {"agent": "research"}):
        with pytest.raises(NotPermittedError):
            chat.check(call("look") | forged)


def test_racing_calls_never_overspend(chat):
    with ThreadPoolExecutor(8) as pool:
        decisions = list(pool.map(lambda _: chat.check(call("pay", amount=7)), range(64)))
    assert sum(map(bool, decisions)) == 100 // 7


STEPS = st.tuples(
    st.one_of(
        st.builds(lambda n: call("pay", amount=n), st.integers(0, 70)),
        st.builds(
            lambda tool, n: call(tool, order=n), st.sampled_from(["look", "cancel"]), st.integers(1, 2)
        ),
        st.builds(lambda to: call("mail", to=to), st.sampled_from("ab")),
    ),
    st.sampled_from(["ok", "Error: no"]),
)


@given(st.lists(STEPS, max_size=12))
def test_a_conversation_decides_as_the_whole_history_does(policy, steps):
    gate, history = Gate.load(policy), []
    chat = gate.conversation()
    for action, result in steps:
        decision = chat.check(action)
        assert decision.findings == gate.check(action | {"history": history}).findings
        if decision:
            chat.record(decision.ticket, result)
            history += [made(action["tool"], action["args"]), answered(result)]


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_eight_threads_and_a_forked_child_get_the_verdicts_of_one_thread(trading, folder_of, tmp_path):
    actions = [
        call("place_order", symbol=symbol, side=side, value=value)
        | {"context": {"role": "analyst"}, "history": [made("get_quote", {"symbol": symbol}), answered()]}
        for symbol in ("ACME", "ZEPH", "QRRY", "NONE")
        for side in ("buy", "short")
        for value in range(1, 60_000, 2_000)
    ]
    alone = list(map(trading.check, actions))
    assert {decision.verdict for decision in alone} == {"allow", "review", "deny"}
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda _: list(map(trading.check, actions)), range(8))) == [alone] * 8

    uncompiled = folder_of(policy=f'allow if input.tool != "{tmp_path}"')
    if (child := os.fork()) == 0:
        try:
            found = list(map(trading.check, actions)), Gate.load(uncompiled).check(call("pay")).allowed
            (tmp_path / "child").write_bytes(pickle.dumps(found))
        finally:
            os._exit(0)
    os.waitpid(child, 0)
    assert pickle.loads((tmp_path / "child").read_bytes()) == (alone, True)
