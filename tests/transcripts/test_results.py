import hashlib

import pytest

from tieout.documents import json_text
from tieout.transcripts.messages import read_messages
from tieout.transcripts.results import CallOutcome, decide_outcome, outcome_of

SUCCEEDED, FAILED, UNKNOWN = CallOutcome


@pytest.mark.parametrize(
    ("fields", "outcome"),
    [
        ({"content": "ok"}, SUCCEEDED),
        ({"content": "The last payment timed out."}, SUCCEEDED),
        ({"content": '{"job": 7, "error": "disk full"}'}, SUCCEEDED),
        ({"content": '{"content": [], "isError": false}'}, SUCCEEDED),
        ({"content": '{"result": 1, "error": null}'}, SUCCEEDED),
        ({"content": "ok", "error": None}, SUCCEEDED),
        ({"content": " Error: no such order"}, FAILED),
        ({"content": "Error: timeout must be a number"}, FAILED),
        ({"content": "no", "is_error": True}, FAILED),
        ({"content": "", "error": "ValueError: no such order"}, FAILED),
        ({"content": '{"content": [{"type": "text", "text": "no"}], "isError": true}'}, FAILED),
        ({"content": '{"error": {"code": 404}}'}, FAILED),
        ({"content": "Error: the request timed out"}, UNKNOWN),
        ({"content": "", "error": "ReadTimeout"}, UNKNOWN),
        ({"content": "Connection reset by peer", "is_error": True}, UNKNOWN),
        ({"content": '{"error": "Internal Server Error"}'}, UNKNOWN),
    ],
)
def test_how_a_logged_call_ended(fields, outcome):
    (message,) = read_messages([{"role": "tool", "tool_call_id": "1", **fields}], "messages")
    assert outcome_of(message.results[0], "Error") is outcome


@pytest.mark.parametrize(
    "error",
    [
        *('{"error": "timeout"}', '{"error": {"code": "TIMEOUT"}}', "Timeout waiting for response"),
        *("upstream_timeout", "Timeout 30000ms exceeded.", "WriteTimeout", "aborted due to timeout"),
        *("500 Server Error: for url", "HTTP Error 500", "Error code: 502 - {}", '{"error": {"code": 500}}'),
        *("Remote end closed connection without response", "server closed the connection unexpectedly"),
        *("Connection to the server was lost", "ECONNABORTED", "fetch failed", "httpx.RemoteProtocolError"),
    ],
)
def test_the_usual_words_for_no_answer_leave_the_outcome_unknown(error):
    assert decide_outcome(error, (), failed=True) is UNKNOWN


@pytest.mark.parametrize(
    "error",
    [
        *("unexpected keyword argument 'timeout'", "Invalid timeout", "'timeout' is required"),
        *("timeout_ms is too big", "The order was cancelled", "Connection refused", "The limit is 500"),
    ],
)
def test_a_refusal_in_like_words_is_a_failure(error):
    assert decide_outcome(error, (), failed=True) is FAILED


def test_how_a_live_call_ended():
    assert decide_outcome({"content": [], "isError": True}, "Error") is FAILED
    assert decide_outcome(object(), "Error") is SUCCEEDED
    assert decide_outcome(TimeoutError(), "Error", failed=True) is UNKNOWN
    assert decide_outcome("no", "Error", failed=True, unknown=True) is UNKNOWN
    assert outcome_of(None, "Error") is UNKNOWN


def test_the_identity_of_a_message_is_what_stored_conversations_hold_digests_of():
    items = [
        {"role": "assistant", "content": "Hi", "tool_calls": [{"id": "1", "name": "f", "args": {"a": 1}}]},
        {"role": "tool", "tool_call_id": "1", "content": "ok"},
    ]
    encoded = [
        json_text.dumps(message.identity(), sort_keys=True) for message in read_messages(items, "items")
    ]
    assert [hashlib.blake2b(each, digest_size=8).hexdigest() for each in encoded] == [
        "2f5061656b7910db",
        "4381e686f125f10e",
    ]
