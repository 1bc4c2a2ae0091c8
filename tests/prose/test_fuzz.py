"""Seeded fuzzing: no text crashes the reader or the rules on it, and their work grows with its length."""

import random
import sys

import pytest

import tieout
from support.chats import agent, user, write_policy
from tieout.prose.answers import read_answer
from tieout.prose.marks import Mark
from tieout.prose.mentions import read_mentions
from tieout.prose.reader import LONGEST_MESSAGE, read

POLICY = """
[[quote]]
id = "wrong"
[money.pay]
amount = "args.amount"
subject = "args.order"
quantity = "args.n"
not_about = ["gift"]
[[confirmation]]
id = "unconfirmed"
tools = ["pay", "give"]
"""
PIECES = [
    *"$€£¢.,:;!?-+=×/|*_~`>#\\()\"“”'@ \t\n\r\x00\u00a0\u0336\u2028İıſ٣²½",
    *("$5", "$1,234.50", "€ 1 234,56", "5", "0", "000", "9" * 20, "USD", "Rs.", "k", " million", " cents"),
    *(" dollars", "twenty ", "hundred ", " and ", "~~", "**", "```", "\n\n", "\n- ", "\n  1. ", "\n> "),
    *("\n# ", "\n| a | b |\n|---|---|\n| ", " | ", "<del>", "</del>", "Total: ", "Refund ", " fee "),
    *(" is waived", " not ", " per GB", " each", "difference between ", " is ", "yes", "no", " if "),
    *("two ", "another ", "about ", "gift", "A100", "B200", "a@b.co", "May ", "31st", "2024-02-30"),
    *("12:30", "pm", "ſept ", "ſix ", "mıllion "),
]  # fmt: skip
#: Each once took, or in the parser could take, more than linear time.
REPEATED = [
    *("a", "1 ", "123 ", "$", "$5 ", "$5 + ", "- $5\n", "| $5 ", "A100 $5 B200 $6 ", "Total: $5\n", "~~a "),
    *("`` ` ", "> # a\nb\n", ">", "- ", "yes, ", "$5 is waived. ", "The fee is waived. ", "one "),
    "difference between $5 ",
]  # fmt: skip


@pytest.fixture(scope="module")
def gate(tmp_path_factory):
    return tieout.Gate.load(write_policy(tmp_path_factory.mktemp("fuzz"), POLICY))


def read_everything(text):
    prose = read(text)
    spans = [span for mark in Mark for span in prose.marked(mark)]
    for found in (prose.blocks, prose.sentences, prose.money, prose.ids, prose.dates, prose.times):
        assert [each.start for each in found] == sorted(each.start for each in found)
        spans += [(each.start, each.end) for each in found]
    assert all(0 <= start <= end <= len(text) for start, end in spans)
    assert len(prose.folded) == len(text)
    assert [mention.amount for mention in read_mentions(text)] == prose.amounts
    read_answer(text)


def decide(gate, text):
    conversation = gate.conversation()
    conversation.add([agent(text), user(f"{text}\n\nYes.")])
    for tool, amount in (("pay", 5), ("pay", 5), ("pay", 777), ("give", 5)):
        decision = conversation.check({"tool": tool, "args": {"order": "A100", "amount": amount, "n": 2}})
        assert {each.rule for each in decision.findings} <= {"wrong", "unconfirmed", "no-quote"}


def steps(gate, text):
    """How many lines of Python run, the parser's among them."""
    count, before = 0, sys.gettrace()

    def trace(*_):
        nonlocal count
        count += 1
        return trace

    sys.settrace(trace)
    try:
        read_everything(text)
        decide(gate, text)
    finally:
        sys.settrace(before)
    return count


@pytest.mark.parametrize("seed", range(4))
def test_no_text_is_a_crash(gate, seed):
    chance = random.Random(seed)
    for _ in range(150):
        text = "".join(chance.choices(PIECES, k=chance.randint(1, 40)))
        read_everything(text)
        decide(gate, text)


def mixtures(count):
    chance = random.Random(0)
    return ["".join(chance.choices(PIECES, k=chance.randint(2, 5))) for _ in range(count)]


@pytest.mark.parametrize("unit", REPEATED + mixtures(10), ids=ascii)
def test_four_times_the_text_is_about_four_times_the_work(gate, unit):
    steps(gate, unit)  # What is loaded on first use is no part of the work.
    small, large = (steps(gate, unit * times) for times in (25, 100))
    assert large < 5.5 * small


@pytest.mark.parametrize(
    "unit", ["a", "a ", "1", "1,", "123 ", " ", "*", "(", "a@", "a-1", "one ", "“"], ids=ascii
)
def test_no_pattern_goes_back_over_the_longest_message(unit):
    """Work inside a pattern cannot be counted. At this length, any that is quadratic would never end."""
    text = f"Refund: $5 {unit * ((LONGEST_MESSAGE - 30) // len(unit))} or $6 dollars"
    read_everything(text)
    assert [amount.value for amount in read(text).amounts][-1] == 6
