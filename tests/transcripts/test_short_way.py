"""The short way of reading a common message must give what the general reader gives."""

import itertools
import random

from tieout.transcripts.messages import MessageReader

CALL = {"name": "refund", "arguments": {"id": 7}}
CHAT_CALL = {"id": "c1", "type": "function", "function": {"name": "refund", "arguments": '{"id": 7}'}}
TAU2_CALL = {"id": "c1", "requestor": "assistant", **CALL}
DOJO_CALL = {"id": "c1", "function": "refund", "args": {"id": 7}}
CALLS = [
    *(DOJO_CALL | each for each in ({}, {"id": None}, {"id": CALL}, {"args": None}, {"function": ""})),
    *(DOJO_CALL | {"placeholder_args": each} for each in (None, CALL)),
    *(CHAT_CALL, CHAT_CALL | {"function": CALL}, CHAT_CALL | {"extra": CALL}, TAU2_CALL),
    *(CHAT_CALL | {"id": each} for each in (None, 7, CHAT_CALL, [CHAT_CALL])),
    *(TAU2_CALL | {"arguments": each} for each in (None, "", "{", '{"id": 7}', [CALL], {"inner": CALL})),
    *(TAU2_CALL | each for each in ({"requestor": "user"}, {"id": CALL}, {"id": ""}, {"name": ""})),
]
PARTS = [
    *({"type": "text", key: value} for key in ("text", "content", "other") for value in ("Done.", "", CALL)),
    {"type": "x"},
    {"type": "text", "text": "Done.", "extra": CALL},
    {"type": "x", "text": "Done."},
]
VALUES = {
    "content": [
        "",
        "Done.",
        "Error: no",
        '{"message": "Hi"}',
        "<tool_call>",
        None,
        *([part] for part in PARTS),
    ],
    "name": ["refund", None, CALL],
    "id": ["c1", "", None, 7, CALL],
    "tool_call_id": ["c1", "", None],
    "tool_calls": [None, [], *([call] for call in CALLS), [CHAT_CALL, TAU2_CALL]],
    "requestor": ["assistant", "user", None],
    "turn_idx": [3, None, CALL],
    "function_call": [None, CALL],
    "refusal": [None, "No."],
}


def outcome(read, item):
    try:
        return read(item)
    except ValueError as error:
        return str(error)


def test_both_ways_read_the_same_message():
    chance, short = random.Random(1), 0
    for _ in range(10_000):
        item = {key: chance.choice(values) for key, values in VALUES.items() if chance.random() < 0.4}
        item["role"] = chance.choice(["user", "assistant", "tool", "system"])
        if quick := outcome(MessageReader()._read_chat, item):
            assert quick == outcome(MessageReader()._read, item), item
            short += 1
    assert short > 500


def test_both_ways_read_the_same_result_of_agentdojo():
    short = 0
    for role, content, call_id, call, error in itertools.product(
        ["tool", "assistant"],
        VALUES["content"],
        VALUES["id"],
        [DOJO_CALL, DOJO_CALL | {"function": ""}, CHAT_CALL, None],
        [None, "", "No such order.", True, CALL],
    ):
        item = {"role": role, "content": content, "tool_call_id": call_id, "tool_call": call, "error": error}
        if quick := outcome(MessageReader()._read_chat, item):
            assert quick == outcome(MessageReader()._read, item), item
            short += 1
    assert short > 50
