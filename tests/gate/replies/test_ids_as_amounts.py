"""An id that starts with the letters of a currency is no sum of money."""

import pytest

import tieout
from support.policies import write_policy


def reply_after(tmp_path, result, text):
    conversation = tieout.Gate.load(write_policy(tmp_path, "[replies]")).conversation()
    conversation.record(conversation.check({"tool": "refund_order", "args": {"order": "A-7"}}).ticket, result)
    return conversation.reply(text)


@pytest.mark.parametrize(
    "name", ["R-5531", "R5531", "TOP-5531", "CAD-5531", "cad-5531", "TK-5531", "R-05531"]
)
def test_a_refunds_id_neither_confirms_an_amount_nor_is_shown_as_one(tmp_path, name):
    result = {"refund": name, "amount": 24.5}
    [finding] = reply_after(tmp_path, result, "I have refunded $42.50.").findings
    assert finding.detail == "refund_order has amount 24.5, not 42.50"
    assert reply_after(tmp_path, result, "I have refunded $5,531.").statements.confirmed < (
        reply_after(tmp_path, result, "I have refunded $24.50.").statements.confirmed
    )
    assert reply_after(tmp_path, {"refund": name}, "I have refunded $42.50.").allowed


@pytest.mark.parametrize("amount", ["USD100", "EUR100", "Rs100"])
def test_an_amount_that_only_has_the_shape_of_an_id_is_checked(tmp_path, amount):
    assert reply_after(tmp_path, {"amount": amount, "fee": 2}, "I have refunded $100.").allowed
    [finding] = reply_after(tmp_path, {"amount": amount}, "I have refunded $42.50.").findings
    assert finding.detail == "refund_order has amount 100, not 42.50"
