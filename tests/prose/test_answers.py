"""Only a yes is a yes. The wordings are model-written."""

import pytest

from tieout.prose.answers import Answer, read_answer

YES = """
Yes. | yes | Y | YES!! | Absolutely. | Definitely! | Sure, go ahead. | No problem, please do. | Sure thing.
OK | Okay, thanks. | Of course. | Certainly, please proceed. | That works for me. | Sounds good | I confirm.
👍 | Confirmed. | Go for it. | Let's do it. | I'll take the second one. | Please book it.
Yes, no changes needed. | Yes, not a problem. | No worries, go ahead.
Yes, please proceed. I don't need a receipt. | Yep, that's right.
Yes, go ahead. No, I don't need a receipt. | I wasn't sure at first, but yes. | Yes, and can you email me?
Yes, please, if possible. | No, wait. Actually, yes, go ahead. | I agree to the charge. | **Yes**, proceed
Yes, I can't wait! | Alright then. | Yes. I do not approve the other fee.
Yes, proceed. I may 2x it next year.
Sure, why not | Yes, cancel it, it's too expensive. | Yes, I understand. | Yes, no need for a receipt.
If there's no other way, then yes. | Yes. If it fits, I'll take another.
"""
NOT_YES = """
No. | Nope | Absolutely not. | Certainly not. | Of course not! | Definitely not | Absolutely NOT, thanks.
👎 | I refuse to proceed. | I decline to go ahead. | I can't confirm that. | I do not agree.
I'm unable to proceed. | No way I agree to that. | Please don't. | Don't go ahead. | dont proceed
I'd rather not proceed. | Sure, no. | I never said yes. | That's not a yes. | It isn't approved. | Yeah, no.
Yeah right. | Yes and no. | Yes? | Yes, but wait. | Yes, but not now. | Yes. Actually, no. | Yes. No.
Yes... just kidding. | OK, forget it. | Fine, leave it as it is. | It's fine as it is.
Sure, but don't do it yet. | Okay, never mind. | Yes. Wait! | I'll take a moment to think.
I'll take my business elsewhere. | I'll do it myself. | I'll take a look. | Maybe. | Maybe yes.
Yes, maybe. | I guess that works. | I might go ahead. | Probably yes | I'm not sure.
Okay, let me think about it. | Sounds good, but I need to check with my wife.
Perfect, I'll get back to you. | Yes, if it's free. | Yes, but only if there is no fee.
Go ahead as long as it is under $50. | If it's free, yes. | I'll proceed later. | Can we proceed?
Before I confirm, what is the fee? | Do you want me to say yes? | Correct me if I'm wrong. | Deal breaker.
Sure hope you are joking. | It works differently for me. | ~~Yes~~ | That is absolutely ridiculous.
Okay so what are my options | Why would I agree | Yes, I refuse.
No, that's fine. | That's fine, don't worry about it | I'd love to say yes, but I can't. | Sure... not.
I agree that it's too expensive. | Under no circumstances proceed | Nothing is confirmed | Okay, I understand.
It's all good, no need | Yes I would NOT like that
OK, let's not. | Okay, thanks anyway. | Fine, I'll go elsewhere. | Ok, what's the fee | Okay, goodbye
Okay, I don't want it anymore | Fine, I do not want that after all.
Yes. But only if it is free. | If my partner agrees, yes. | If there is no fee, then yes.
"""


def each(listed):
    return [reply.strip() for line in listed.strip().splitlines() for reply in line.split(" | ")]


@pytest.mark.parametrize("reply", each(YES))
def test_a_yes(reply):
    assert read_answer(reply) is Answer.YES


@pytest.mark.parametrize("reply", [*each(NOT_YES), "> Reply yes to proceed\n\nWhat is the fee"])
def test_refusals_and_hedges_are_never_a_yes(reply):
    assert read_answer(reply) is not Answer.YES
