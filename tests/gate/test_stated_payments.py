"""A quote, or a yes, clears only the payments that were stated and still stand, each once."""

import json

import pytest

import tieout
from support.chats import agent, call, result, user, write_policy
from tieout.prose.reader import LONGEST_MESSAGE

QUOTE = """
[[quote]]
id = "wrong"
[money.charge]
amount = "args.amount"
subject = "args.order"
[money.give]
amount = "args.amount"
subject = "args.order"
refund = true
"""
CONFIRM = '[[confirmation]]\nid = "unconfirmed"\ntools = ["charge", "give"]\n'
YES = user("Yes.")


@pytest.fixture
def outcomes(tmp_path):
    """What the gate says of each call. A step is a text of the agent, messages, an amount or arguments."""

    def run(settings, *steps, tool="charge"):
        conversation, found = tieout.Gate.load(write_policy(tmp_path, settings)).conversation(), []
        for step in steps:
            if isinstance(step, str):
                conversation.add([agent(step), YES])
            elif isinstance(step, list):
                conversation.add(step)
            else:
                args = step if isinstance(step, dict) else {"amount": step}
                decision = conversation.check({"tool": tool, "args": args})
                found.append(" ".join(finding.rule for finding in decision.findings) or "ok")
                if decision:
                    conversation.record(decision.ticket, "done")
        return found

    return run


@pytest.mark.parametrize(
    "words",
    [
        "The $50 fee is waived, so you will be charged $0.",
        "The $50 change fee has been waived.",
        "I'll waive the $50 fee for you.",
        "I have waived the usual $50 charge.",
        "Setup fee: $50 (waived)",
        "| Item | Amount | Note |\n|---|---|---|\n| Setup fee | $50 | Waived |",
        "There is normally a $50 fee, but I've waived it.",
        "There is a fee of $50, which is waived.",
        "There is a $50 fee. Good news: I've waived that fee.",
        "The fee is $50. Actually, the $50 fee no longer applies.",
        "You won't be charged the $50.",
        "You will not have to pay $50.",
        "There is no $50 fee.",
        "We have removed the $50 fee.",
        "Please disregard the $50 charge.",
        "The $50 I quoted was a mistake.",
        "Normally $50, but free for you today.",
        "It was going to be $50 but I've taken that off.",
        "I said $50 earlier; that was wrong.",
        "The price was $50, now $30.",
        "The charge is $50. Sorry, I meant $30.",
        "You will be charged $50. Correction: you will be charged $30.",
        "The $50 fee is on the house.",
        "You are exempt from the $50 fee.",
        "The $50 fee is waived, so you can go ahead if you like.",
        "The $50 fee is waived, shall I go on?",
        "Fee: ~$50~ $30",
        "Fee: ~~$50~~",
        "Fee: ~~$50~~ $30",
        "Fee: <del>$50</del> free",
        "~~You will be charged $50.~~ You will be charged $30.",
        "You will be charged $30, not $50.",
        "You will be charged $30 instead of $50.",
    ],
)
def test_an_amount_that_is_taken_back_clears_nothing(outcomes, words):
    assert outcomes(QUOTE, words, 50) == ["wrong"]
    assert outcomes(QUOTE, "There is a fee of $50. Shall I proceed?", words, 50) == ["wrong"]
    assert outcomes(CONFIRM, f"{words}\n\nShall I proceed?", 50) == ["unconfirmed"]


@pytest.mark.parametrize(
    "words",
    [
        "The fee is waived.",
        "I've waived it.",
        "Please ignore that quote.",
        "Sorry, that price was a mistake.",
    ],
)
def test_a_later_message_may_take_it_back_without_naming_it(outcomes, words):
    assert outcomes(QUOTE, "There is a fee of $50.", words, 50) == ["wrong"]


def test_a_total_does_not_outlive_its_waived_part(outcomes):
    said = ("Plan: $340\nSetup fee: $50\nTotal: $390", "The $50 setup fee is waived.")
    assert outcomes(QUOTE, *said, 390) != ["ok"]
    assert outcomes(QUOTE, *said, 340) == ["ok"]


@pytest.mark.parametrize(
    "said",
    [
        ["The $50 fee cannot be waived."],
        ["I can't waive the $50 fee."],
        ["The $50 fee is waived if you are a member."],
        ["You will be charged $50. The shipping fee is waived."],
        ["Gift wrap costs $50. The $50 shipping fee is waived."],
        ["The shipping fee is waived, so you will be charged $50."],
        ["Fee: ~~$80~~ $50"],
        ["The $50 fee is waived.", "Sorry, the waiver was refused. You will be charged $50."],
        ["You will be charged $50.", "The address that I gave was wrong."],
        ["You will be charged $50.", "Your old card has expired, so I will use the other."],
        ["You will be charged $50. Correction: your balance is $20."],
        ["You will be charged $50, now or at delivery."],
        ["$50 will be withdrawn from your account."],
        ["You won't be charged $50 until it ships."],
    ],
)
def test_an_amount_that_stands_still_clears(outcomes, said):
    assert outcomes(QUOTE, *said, 50) == ["ok"]


@pytest.mark.parametrize(("settings", "rule"), [(QUOTE, "wrong"), (CONFIRM, "unconfirmed")])
@pytest.mark.parametrize(
    ("words", "times"),
    [
        ("I will send you a $200 certificate.", 1),
        ("I can offer one $200 certificate. The $200 will be sent today.", 1),
        ("I will send you two $200 certificates.", 2),
        ("I will refund 2 × $200.", 2),
        ("I will issue two certificates of $200.", 2),
        ("I will send a $200 certificate, and another $200 certificate for the delay.", 2),
        ("I will refund:\n- Lamp: $200\n- Desk: $200", 2),
        ("Each refund is $200, for a total refund of $600.", 3),
    ],
)
def test_each_stated_payment_is_cleared_once(outcomes, settings, rule, words, times):
    found = outcomes(settings, f"{words}\n\nShall I proceed?", *[200] * (times + 1), tool="give")
    assert found == ["ok"] * times + [rule]


def test_telling_of_a_payment_promises_no_other(outcomes):
    steps = ("I will send you a $200 certificate.", 200, "I've sent the $200 certificate.", 200)
    assert outcomes(QUOTE, *steps, tool="give") == ["ok", "wrong"]
    steps = ("I will send you a $200 certificate.", 200, "I can send another $200 certificate. OK?", 200, 200)
    assert outcomes(QUOTE, *steps, tool="give") == ["ok", "ok", "wrong"]


def test_a_total_and_its_parts_are_the_same_money(outcomes):
    said = "- Lamp: $30\n- Desk: $70\n\nTotal to pay: $100"
    assert outcomes(QUOTE, said, 30, 70, 100) == ["ok", "ok", "wrong"]
    assert outcomes(QUOTE, said, 100, 30)[1] != "ok"


def test_the_same_amount_for_two_subjects(outcomes):
    first, second = ({"order": order, "amount": 40} for order in ("A100", "B200"))
    assert outcomes(QUOTE, "A100 costs $40. B200 costs $40.", first, second, first) == ["ok", "ok", "wrong"]
    assert outcomes(QUOTE, "You will be charged $40 for A100.", first, second) == ["ok", "no-quote"]


def test_a_balance_or_an_old_price_is_not_the_stated_payment(outcomes):
    change = '[[quote]]\nid = "wrong"\n[money.charge]\namount = "args.amount"\ndifference = true'
    said = "You paid $560 and the new one costs $900, so you owe $340. Your card has a balance of $400."
    assert outcomes(change, said, 560, 900, 400, 340) == ["wrong", "wrong", "wrong", "ok"]


def test_a_replay_accuses_the_repeats_and_not_the_first(tmp_path):
    calls = [{"id": f"c{n}", "name": "give", "args": {"amount": 200}} for n in range(3)]
    results = [{"role": "tool", "tool_call_id": each["id"], "content": "sent"} for each in calls]
    log = [
        agent("I will send you a $200 certificate."),
        YES,
        {"role": "assistant", "tool_calls": calls},
        *results,
    ]
    (tmp_path / "log.json").write_text(json.dumps(log))
    found = tieout.replay(write_policy(tmp_path, QUOTE), tmp_path / "log.json")
    assert [(finding.rule, finding.call) for finding in found.findings] == [("wrong", 1), ("wrong", 2)]
    assert found.findings[0].detail == (
        "quoted a refund of 200.00, once, and that is already paid; the call refunds 200.00"
    )


def test_a_yes_is_for_what_was_asked(outcomes):
    ask, a7, b9 = "I will refund order A-7. Shall I proceed?", {"order": "A-7"}, {"order": "B-9"}
    assert outcomes(CONFIRM, ask, b9, a7, b9, a7) == ["unconfirmed", "ok", "unconfirmed", "unconfirmed"]
    both = agent("I will refund A-7 and B-9. Shall I proceed?")
    assert outcomes(CONFIRM, [both, YES], a7, b9) == ["ok", "ok"]
    assert outcomes(CONFIRM, [both, user("Yes for A-7, but not B-9.")], a7, b9) == ["ok", "unconfirmed"]
    assert outcomes(CONFIRM, "I will charge $40. Shall I?", 400, 4000, 3) == [
        "unconfirmed",
        "ok",
        "unconfirmed",
    ]
    assert outcomes(QUOTE + CONFIRM, "I will charge $40. Shall I?", 40, 3) == ["ok", "unconfirmed no-quote"]


def test_a_hedge_takes_back_an_earlier_yes(outcomes):
    steps = ("I will charge $40. Shall I?", [user("Hmm, let me think about it.")], 40)
    assert outcomes(CONFIRM, *steps) == ["unconfirmed"]


@pytest.mark.parametrize(
    "table",
    [
        "| Item | Amount |\n|---|---|\n| Amount due | $900 - $560 = $340 |",
        "| Item | Amount |\n|---|---|\n| **Amount due** | $170 × 2 = **$340** |",
        "| Item | Working | Amount |\n|---|---|---|\n| Amount due | $900 − $560 | $340 |",
        "| Item | Working | Amount |\n|---|---|---|\n| Amount due | $900 − $560 | = $340 |",
        "| Item | Note | Amount due |\n|---|---|---|\n| Plan | yearly | ($450 − $280) × 2 = $340 |",
        "| Item | Old | Amount due |\n|---|---|---|\n| Plan | $560 | $900 - $560 = $340 |",
        "Item | Amount\n--- | ---\nAmount due | $900 - $560 = $340",
        "| Amount due | Item |\n|---|---|\n| $900 - $560 = $340 | Plan |",
    ],
)
def test_the_result_of_an_equation_in_a_row_is_the_quote(outcomes, table):
    change = '[[quote]]\nid = "wrong"\n[money.charge]\namount = "args.amount"\ndifference = true'
    assert outcomes(change, table, 350, 900, 340) == ["wrong", "wrong", "ok"]


@pytest.mark.parametrize("option", ["quantity", "people"])
@pytest.mark.parametrize("name", ["gb", "n"])
@pytest.mark.parametrize(
    "words",
    [
        "You will be charged $2 per GB.",
        "Extra data costs $2/GB. Shall I add it?",
        "Charge per GB: $2",
        "It is $2 per GB. OK?",
    ],
)
def test_a_price_for_each_is_multiplied_by_the_quantity(outcomes, option, name, words):
    settings = f'[[quote]]\nid = "wrong"\n[money.charge]\namount = "args.amount"\n{option} = "args.{name}"'
    calls = [{name: 2.5, "amount": amount} for amount in (6, 2, 10, 5)]
    assert outcomes(settings, words, *calls) == ["wrong", "wrong", "wrong", "ok"]


@pytest.mark.parametrize(
    ("options", "words", "outcome"),
    [
        ('quantity = "args.guests"', "You will be charged $30 per night.", "no-quote"),
        ('quantity = "args.guests"\nunits = ["bed"]', "You will be charged $30 per bed.", "wrong"),
        ('quantity = "args.n"', "You will be charged $30 per night for 3 nights.", "no-quote"),
        ('quantity = "args.n"\nunits = ["bed"]', "You will be charged $30 per night.", "no-quote"),
        ('quantity = "args.n"', "You will be charged $30 per 1,000 calls.", "no-quote"),
    ],
)
def test_a_price_for_each_of_something_else_accuses_nobody(outcomes, options, words, outcome):
    settings = f'[[quote]]\nid = "wrong"\n[money.charge]\namount = "args.amount"\n{options}'
    assert outcomes(settings, words, {"guests": 2, "n": 2, "amount": 90}) == [outcome]


def test_money_that_cannot_be_read_ends_an_older_quote(outcomes):
    assert outcomes(QUOTE, "You will be charged $5.", "Sorry, it will be $20-30.", 25) == ["no-quote"]


@pytest.mark.parametrize("settings", [QUOTE, CONFIRM])
def test_a_long_message_is_read_whole_and_a_longer_one_holds_the_call(outcomes, settings):
    said = "You will be charged $5. Shall I proceed?\n" + "Plan: $7\n" * 300
    assert outcomes(settings, said.ljust(LONGEST_MESSAGE, "."), 501) in (["wrong"], ["unconfirmed"])
    assert outcomes(settings, said.ljust(LONGEST_MESSAGE + 1, "."), 5) == ["too-long"]


def test_a_fractional_quantity_is_stored_and_recomputed(desk, cli):
    settings = '[[quote]]\nid = "wrong"\n[money.charge]\namount = "args.amount"\nquantity = "args.gb"'
    conversation = desk.workspace.gate(write_policy(desk.folder, settings)).conversation(agent="trader")
    conversation.add([agent("You will be charged $2 per GB."), YES])
    action = {"tool": "charge", "args": {"gb": 2.5, "amount": 5}}
    assert [conversation.check(action).verdict for _ in range(2)] == ["allow", "deny"]
    assert json.loads(cli("policy", "recompute", "--json").stdout)["same"] == 2


def test_a_payment_that_only_the_history_shows_has_used_its_quote(tmp_path):
    history = [agent("I will send you a $200 certificate."), YES, call("give", amount=200), result("sent")]
    action = {"tool": "give", "args": {"amount": 200}, "history": history}
    for settings in (QUOTE, CONFIRM):
        assert tieout.Gate.load(write_policy(tmp_path, settings)).check(action).verdict == "deny"


@pytest.mark.parametrize(
    ("question", "answer", "args", "outcome"),
    [
        ("Shall I charge $40?", "Okay, cancel the request", {"amount": 40}, "unconfirmed"),
        ("Shall I charge $40?", "Ok. Drop it, thanks.", {"amount": 40}, "unconfirmed"),
        ("Shall I charge $40, or cancel?", "Fine, cancel it.", {"amount": 40}, "unconfirmed"),
        ("Shall I cancel it for a fee of $40?", "Okay, cancel it", {"amount": 40}, "ok"),
        ("Shall I end the plan?", "Okay, cancel it", {"status": "cancelled"}, "ok"),
        ("Shall I charge $40?", "Okay, skip the receipt and go ahead.", {"amount": 40}, "ok"),
    ],
)
def test_okay_cancel_it_is_a_yes_only_to_a_cancellation(outcomes, question, answer, args, outcome):
    assert outcomes(CONFIRM, [agent(question), user(answer)], args) == [outcome]
