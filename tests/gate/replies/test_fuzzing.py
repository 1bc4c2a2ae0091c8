"""Seeded fuzzing: no reply or result crashes a check, and the work grows no faster than the text."""

import json
import random
import sys

import pytest

from support.reply_cases import CASES, call, user

REPLIES = [text for _, replies in CASES.values() for texts in replies.values() for text in texts]
WORDS = [word for text in REPLIES for word in text.split(" ")]
ODD = [*"\n\r\t=()[]|*`\"'#$€%-+×/:.,?İ²٣\0", "\n- ", "\n\n", "```", "~~", "0", "9" * 40, "1e999", "/ 0 ="]
RESULTS = [
    "",
    "{",
    "[]",
    "[1, [null]]",
    '{"amount": "NaN"}',
    '{"amount": 1e400, "status": {}}',
    '{"": {"": []}}',
]


def mangled(rng):
    words = rng.choice(REPLIES).split(" ")
    for _ in range(rng.randrange(6)):
        at = rng.randrange(len(words) + 1)
        words[at : at + rng.randrange(2)] = [rng.choice(rng.choice([WORDS, ODD]))]
    return rng.choice([" ", " ", " ", ""]).join(words)


@pytest.mark.parametrize("seed", range(4))
def test_no_reply_crashes_a_check(gate, seed):
    rng = random.Random(seed)
    histories = [history for history, _ in CASES.values()]
    for _ in range(300):
        reply = rng.choice([" ", "\n", "\n\n"]).join(mangled(rng) for _ in range(rng.randint(1, 3))) + "."
        result = rng.choice([*RESULTS, mangled(rng), json.dumps({"id": "A-7731", "total": mangled(rng)})])
        extra = call(rng.choice(["update_order", "get_order", "acme", "_"]), {"id": "A-7731"}, result)
        history = rng.choice(histories) + rng.choice([[], extra, user(mangled(rng))])
        for finding in gate.check({"reply": reply, "history": history}).findings:
            assert reply[finding.span.start : finding.span.end] == finding.span.text, reply


def steps(gate, reply):
    """How many functions a check calls. Unlike its time, that is the same on every run."""
    count = 0

    def note(*_):
        nonlocal count
        count += 1

    action = {"reply": reply, "history": CASES["a transfer that was made"][0]}
    sys.setprofile(note)
    try:
        gate.check(action)
    finally:
        sys.setprofile(None)
    return count


PIECES = [
    "I've sent $5 and ",
    "sent, ",
    "I've booked it for June 8 at 2:30 PM. ",
    "1 + 1 = 2 ",
    "$1 + $1 = $2\n",
    "- Part: $1\nTotal: $3\n",
    "TRX-884120 at 9:00 ",
    "Done. ",
    "$3 (1 + 2) ",
    "you have cover ",
]


@pytest.mark.parametrize("piece", PIECES)
def test_the_work_grows_no_faster_than_the_reply(gate, piece):
    assert steps(gate, piece * 800) < 4.6 * steps(gate, piece * 200)
