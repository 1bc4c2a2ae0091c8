"""A workspace's gate: ledger entries, suspension, and approvals."""

import json
import subprocess
import sys

import pytest

import tieout
from support.policies import TRADING, answered, call, made, outcome, write_policy

RULES = """
review.expires = "10m"
hazard = [
  { id = "urgent", phrases = ["urgent"], verdict = "review" },
  { id = "secret", phrases = ["secret"] },
]
budget = [{ id = "budget", tools = ["pay"], sum = "amount", limit = 100 }]
"""
URGENT = call("pay", amount=10, note="urgent") | {"agent": "trader"}

SPEND = """
import sys, tieout
with tieout.open(sys.argv[1]) as workspace:
    chat = workspace.gate(sys.argv[2]).conversation("shared", agent="trader")
    print(sum(chat.check({"tool": "pay", "args": {"amount": 3}}).allowed for _ in range(15)))
"""


@pytest.fixture
def policy(tmp_path):
    return write_policy(tmp_path / "policy", RULES)


def test_a_budget_holds_across_processes_and_restarts(any_desk, policy):
    command = [sys.executable, "-c", SPEND, any_desk.folder, policy]
    spenders = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(4)]
    assert sum(int(spender.communicate()[0]) for spender in spenders) == 100 // 3
    assert int(subprocess.check_output(command)) == 0
    assert any_desk.verify().verified


def test_a_suspended_unknown_or_nameless_agent_is_not_let_through(desk, policy):
    gate = desk.workspace.gate(policy)
    assert gate.check(call("look") | {"agent": "trader"})
    desk.suspend_trader()
    assert outcome(gate.check(call("look") | {"agent": "trader"})) == "deny: suspended-agent"
    assert outcome(gate.check(call("look") | {"agent": "nobody"})) == "deny: unregistered-agent"
    with pytest.raises(tieout.InputError, match="must name the 'agent'"):
        gate.check(call("look"))


def test_an_approval_covers_that_exact_call_under_that_policy_once(any_desk, policy, tmp_path):
    workspace = any_desk.workspace
    gate = workspace.gate(policy)
    held = gate.check(URGENT)
    assert (held.verdict, gate.check(URGENT).request) == ("review", held.request)
    assert [request.id for request in workspace.requests()] == [held.request]
    workspace.approve(held.request, reviewer=any_desk.risk, reason="It is due today.")

    other_policy = workspace.gate(write_policy(tmp_path / "other", RULES.replace("100", "101")))
    assert other_policy.check(URGENT).verdict == "review"
    assert gate.check(URGENT | call("pay", amount=11, note="urgent")).verdict == "review"
    assert gate.check(URGENT | {"agent": "research"}).verdict == "review"
    assert gate.check(URGENT).reason == f"Approved in request {held.request}."
    assert gate.check(URGENT).verdict == "review"
    assert any_desk.verify().verified


def test_an_approval_expires(desk, policy):
    gate = desk.workspace.gate(policy)
    desk.workspace.approve(gate.check(URGENT).request, reviewer=desk.risk, reason="It is due today.")
    desk.move_clock(minutes=11)
    assert gate.check(URGENT).verdict == "review"


def test_an_approval_lifts_no_denial_and_no_caller_can_stand_in_for_a_reviewer(desk, policy):
    chat = desk.workspace.gate(policy).conversation(agent="trader")
    held = chat.check(URGENT, approved=True)
    assert held.verdict == "review"
    desk.workspace.approve(held.request, reviewer=desk.risk, reason="It is due today.")
    assert chat.check(call("pay", amount=95))
    assert outcome(chat.check(URGENT)) == "deny: budget, urgent"


def test_a_rejected_call_is_denied_with_the_reviewers_reason(desk, policy):
    gate = desk.workspace.gate(policy)
    desk.workspace.reject(gate.check(URGENT).request, reviewer=desk.risk, reason="It can wait.")
    assert "It can wait." in gate.check(URGENT).reason
    assert desk.workspace.agent("trader").status == "ACTIVE"


def test_decisions_are_recomputed_from_the_ledger_alone(desk, cli, opa, policy):
    gate = desk.workspace.gate(TRADING)
    history = [made("get_quote", {"symbol": "ACME"}), answered()]
    for symbol, value in [("ACME", 5), ("ACME", 20_000), ("QRRY", 5)]:
        order = call("place_order", symbol=symbol, side="buy", value=value)
        decision = gate.check(order | {"agent": "trader", "context": {"role": "analyst"}, "history": history})
    body = desk.workspace.entry(decision.entry).body
    assert (body["policy"], list(body["facts"]["entities"])) == (decision.policy, ["QRRY"])

    assert json.loads(cli("policy", "recompute", "--json").stdout)["same"] == 3
    assert cli("policy", "recompute", "--ledger", desk.export(), "--policy", TRADING).exit_code == 0
    done = cli("policy", "recompute", "--ledger", desk.export(), "--policy", policy)
    assert (done.exit_code, "not checked" in done.stdout) == (3, True)


def test_recomputing_notices_a_decision_that_does_not_follow(desk, cli, policy, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("tieout.gate.rules.hazard.Hazards.check", lambda *_: ())
        assert desk.workspace.gate(policy).check({"agent": "trader", "text": "a secret"})
    done = cli("policy", "recompute")
    assert (done.exit_code, "allow, but now deny" in done.stdout) == (1, True)


def test_the_command_keeps_a_conversation(desk, cli, policy):
    action = json.dumps(call("pay", amount=60) | {"agent": "trader"})
    assert [cli("gate", policy, "-", "--conversation", "c", stdin=action).exit_code for _ in "12"] == [0, 1]
    assert cli("gate", policy, "-", stdin='{"tool": "look"}').exit_code == 2
    assert cli("gate", policy, "-", "--no-workspace", stdin='{"tool": "look"}').exit_code == 0


def test_another_answer_under_earlier_rules_is_neither_a_pass_nor_a_fault(desk, cli, policy, monkeypatch):
    def decide_under(version):
        with monkeypatch.context() as patch:
            patch.setattr("tieout.gate.rules.hazard.Hazards.check", lambda *_: ())
            patch.setattr("tieout.workspace.gate.decisions.RULES_VERSION", version)
            assert desk.workspace.gate(policy).check({"agent": "trader", "text": "a secret"})
        return cli("policy", "recompute")

    earlier, later = decide_under(1), decide_under(99)
    assert (earlier.exit_code, "decided under earlier rules" in earlier.stdout) == (3, True)
    assert (later.exit_code, "upgrade it" in later.stderr) == (3, True)
