"""A rule for a tool covers it under the names that frameworks give it."""

import json

import pytest

import tieout
from support.policies import answered, call, made, outcome

RULES = """
budget = [{ id = "cap", tools = ["refund"], sum = "amount", limit = 100 }]
sequence = [{ id = "look", tools = ["refund"], after = ["get_*"] }]
schemas.refund = { required = ["order"], properties = { order = {}, amount = {} } }
"""


@pytest.mark.parametrize("prefix", ["shop.", "mcp__shop__", "shop/v1:", "Shop___"])
def test_a_prefix_or_another_case_switches_no_rule_off(gate_of, prefix):
    conversation = gate_of(RULES).conversation()
    assert (
        outcome(conversation.check(call(f"{prefix}Refund", amount=900))) == "deny: bad-arguments, cap, look"
    )
    conversation.record(conversation.check(call(f"{prefix}get_order")).ticket)
    assert conversation.check(call(f"{prefix}refund", amount=60, order=1))
    assert outcome(conversation.check(call("REFUND", amount=60, order=1))) == "deny: cap"


@pytest.mark.parametrize("tool", ["refund ", " refund", "functions.refund:0", "refund:12"])
def test_padding_or_a_calls_number_switches_no_rule_off(gate_of, tool):
    assert outcome(gate_of(RULES).check(call(tool, amount=900, order=1))) == "deny: cap, look"


@pytest.mark.parametrize("tool", ["partial_refund", "refund-status", "refund.list", "refunds"])
def test_another_tool_is_not_taken_for_it(gate_of, tool):
    assert gate_of(RULES).check(call(tool, amount=900))


def test_a_policy_may_ask_for_exact_names(gate_of):
    loose, exact = gate_of(RULES), gate_of(f"exact_names = true{RULES}")
    assert not loose.check(call("shop.refund", amount=900))
    assert exact.check(call("shop.refund", amount=900))
    assert not exact.check(call("refund", amount=900))


def test_rego_gets_both_names(gate_of):
    gate = gate_of(logic='deny contains input.tool if input.bare_tool == "refund"')
    assert [finding.message for finding in gate.check(call("mcp__shop__Refund")).findings] == [
        "mcp__shop__Refund"
    ]


def test_replay_counts_a_prefixed_call_as_one_of_that_tool(folder_of, tmp_path):
    (tmp_path / "log.json").write_text(json.dumps([made("shop.refund", {"amount": 1}), answered()]))
    assert tieout.replay(folder_of(RULES), tmp_path / "log.json").never_called == []


def test_a_name_near_that_of_a_schema_is_warned_of(folder_of, cli):
    done = cli("policy", "check", folder_of(RULES.replace('["refund"], sum', '["refnd"], sum')))
    assert (done.exit_code, "'refnd' has no schema; did you mean 'refund'?" in done.stderr) == (0, True)
    assert cli("policy", "check", folder_of(RULES)).stderr == ""


def test_a_rule_about_an_argument_that_the_schema_lacks_loads_with_a_warning(folder_of, cli, caplog):
    folder = folder_of(RULES.replace('sum = "amount"', 'sum = "amont"'))
    tieout.Gate.load(folder)
    assert "policy.toml:1: the schema of refund has no argument 'amont'" in caplog.text
    assert cli("policy", "check", folder).exit_code == 2
