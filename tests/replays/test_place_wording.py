"""A conversation's id is users' text, and must not change how the rest of a place reads."""

import pytest

from tieout.replays.result import Place
from tieout.replays.wording import place


@pytest.mark.parametrize(
    ("given", "shown"),
    [("chat-é", "chat-é"), ("a\u202e", "a\\u202e"), ("a\n\x00", "a\\n\\x00"), ("\ud800", "\\ud800")],
)
def test_characters_that_cannot_be_seen_are_spelt_out(given, shown):
    found = Place("log.jsonl", 3, 12, conversation_id=given)
    assert place(found) == f"log.jsonl, conversation 3 (id {shown}), message 12"
