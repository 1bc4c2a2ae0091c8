"""Many ways to word a quote, each held against the right amount and against wrong ones."""

import tomllib
from decimal import Decimal
from pathlib import Path

import pytest

import tieout
from support.chats import agent, user, write_policy
from tieout.transcripts.messages import read_messages

POLICY = """
[[quote]]
id = "wrong"
currency = "USD"

[money.change]
amount = "args.amount"
difference = true
subject = "args.id"
people = "args.people"
not_about = ["bag", "insurance", "cancel", "certificate"]

[money.buy]
amount = "args.amount"
people = "args.people"
not_about = ["bag", "insurance", "cancel"]

[money.refund]
amount = "args.amount"
subject = "args.id"
people = "args.people"
not_about = ["bag", "insurance", "certificate", "difference"]
"""
CASES = tomllib.loads(Path(__file__).with_name("wordings.toml").read_text("utf-8"), parse_float=Decimal)[
    "case"
]
LOOKED_UP = [{"role": "assistant", "tool_calls": [{"name": "read", "args": {"id": "XYZ789"}}]}]


@pytest.fixture(scope="module")
def outcome(tmp_path_factory):
    gate = tieout.Gate.load(write_policy(tmp_path_factory.mktemp("quotes"), POLICY))

    def check(messages, amount, tool="change"):
        args = {"id": "ABC123", "people": 2, "amount": amount}
        decision = gate.check(
            {"tool": tool, "args": args, "history": read_messages(LOOKED_UP + messages, "")}
        )
        return decision.findings[0].rule if decision.findings else "matched"

    return check


def name(case):
    return case["say"][:60]


@pytest.mark.parametrize("case", [case for case in CASES if "moves" in case], ids=name)
def test_a_clear_quote_passes_its_amount_and_stops_any_other(outcome, case):
    talk, tool = [agent(case["say"]), user("Yes, please.")], case.get("call", "change")
    assert outcome(talk, case["moves"], tool) == "matched"
    assert outcome(talk, case["moves"] + Decimal("7.31"), tool) == "wrong"
    assert outcome(talk, case["moves"] * 2, tool) == "wrong"


@pytest.mark.parametrize("case", [case for case in CASES if "moves" not in case], ids=name)
def test_other_amounts_accuse_nobody(outcome, case):
    tool = case.get("call", "change")
    for amount in {"change": (777, -777), "buy": (777,), "refund": (-777,)}[tool]:
        assert outcome([agent(case["say"]), user("Yes, please.")], amount, tool) == "no-quote"
