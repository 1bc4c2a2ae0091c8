"""The examples in docs/quotes.md do what the page says."""

import re
from pathlib import Path

import pytest

import tieout
from support.chats import agent, user, write_policy
from tieout.prose.answers import Answer, read_answer

PAGE = (Path(__file__).parents[2] / "docs/quotes.md").read_text("utf-8")
POLICY = "\n".join(re.findall(r"^```toml\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE))
RULES = {"matched": [], "wrong": ["wrong_quote"], "not checked": ["no-quote"]}
ANSWERS = {"yes": Answer.YES, "no": Answer.NO, "a hedge": Answer.HEDGE, "no answer": None}


def rows(first_heading):
    table = re.search(rf"^\| {first_heading} .*\n.*\n((?:\|.*\n)+)", PAGE, re.MULTILINE)[1]
    return [line[2:-2].split(" | ") for line in table.splitlines()]


def last_rules(folder, said, *calls):
    conversation = tieout.Gate.load(write_policy(folder, POLICY)).conversation()
    conversation.add([agent(said), user("Yes.")])
    decisions = [conversation.check({"tool": "add_data", "args": args}) for args in calls]
    return [finding.rule for finding in decisions[-1].findings]


@pytest.mark.parametrize(("price", "result"), [(10, "matched"), (20, "wrong")])
def test_the_price_for_each(tmp_path, price, result):
    assert last_rules(tmp_path, "You will be charged $2 per GB", {"gb": 5, "price": price}) == RULES[result]


@pytest.mark.parametrize(("said", "moved", "result"), rows("The agent said"))
def test_the_quotes(tmp_path, said, moved, result):
    assert last_rules(tmp_path, said, *({"price": int(price)} for price in moved.split(","))) == RULES[result]


@pytest.mark.parametrize(("reply", "answer"), rows("The customer answered"))
def test_the_answers(reply, answer):
    assert read_answer(reply) is ANSWERS[answer]
