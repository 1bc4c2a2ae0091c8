"""The short way of reading a common message must give what the general reader gives."""

import random

from tieout.transcripts.messages import MessageReader

CALL = {"name": "refund", "arguments": {"id": 7}}
CHAT_CALL = {"id": "c1", "type": "function", "function": {"name": "refund", "arguments": '{"id": 7}'}}
TAU2_CALL = {"id": "c1", "requestor": "assistant", **CALL}
CALLS = [
    *(CHAT_CALL, CHAT_CALL | {"function": CALL}, CHAT_CALL | {"extra": CALL}, TAU2_CALL),
    *(TAU2_CALL | {"arguments": each} for each in (None, "", "{", '{"id": 7}', [CALL], {"inner": CALL})),
    *(TAU2_CALL | each for each in ({"requestor": "user"}, {"id": CALL}, {"id": ""}, {"name": ""})),
]
VALUES = {
    "content": ["", "Done.", "Error: no", '{"message": "Hi"}', "<tool_call>", None, [{"type": "x"}]],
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
