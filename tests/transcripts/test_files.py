"""A conversation that is spread over several files is one conversation, in whatever order they come."""

import json
import random

import pytest

import tieout
from support.policies import write_policy
from tieout.transcripts.logs import find_logs, read_logs

CAP = 'budget = [{ id = "cap", tools = ["refund"], sum = "amount", limit = 100 }]'


def story(who):
    """Two refunds that break the cap only together."""
    messages = [{"role": "user", "content": f"I am {who}."}, {"role": "assistant", "content": "Hello."}]
    messages.append({"role": "user", "content": "Refund me."})
    for number in range(2):
        call = {"id": f"call_{number}", "function": {"name": "refund", "arguments": {"amount": 60}}}
        messages.append({"role": "assistant", "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": "ok"})
    return [*messages, {"role": "assistant", "content": "Done."}]


def repeating(who):
    told = story(who)
    return [{"request": {"messages": told[:at]}, "response": told[at]} for at in range(1, len(told), 2)]


def chained(who):
    told = story(who)
    return [
        {
            "request": {
                "input": [told[at - 1]],
                "previous_response_id": f"{who}{at - 2}" if at > 1 else None,
            },
            "response": {"id": f"{who}{at}", "output": [told[at]]},
        }
        for at in range(1, len(told), 2)
    ]


def batch(name, messages):
    answer = {"body": {"choices": [{"message": messages[-1]}]}}
    return [{"custom_id": name, "body": {"messages": messages[:-1]}}, {"custom_id": name, "response": answer}]


def written(folder, logs):
    folder.mkdir()
    for name, records in logs.items():
        (folder / name).write_text("".join(f"{json.dumps(record)}\n" for record in records))
    return folder


def told(folder):
    return sorted(
        [message.text or len(message.calls) for message in found.messages] + list(found.unread)
        for found in read_logs(find_logs([folder]))
    )


def expected(*names):
    return [[f"I am {who}.", "Hello.", "Refund me.", 1, 0, 1, 0, "Done."] for who in names]


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("requests", [repeating, chained])
def test_requests_in_files_of_any_order(tmp_path, requests, seed):
    records, chance = [*requests("Ann"), *requests("Bo")], random.Random(seed)
    size = 1 + seed % 3
    parts = [records[at : at + size] for at in range(0, len(records), size)]
    chance.shuffle(parts)
    folder = written(tmp_path / "logs", {f"{number}.jsonl": part for number, part in enumerate(parts)})
    assert told(folder) == expected("Ann", "Bo")


def test_a_cap_holds_across_files_and_a_call_counts_once(tmp_path):
    folder = written(tmp_path / "logs", {f"{n}.json": [each] for n, each in enumerate(repeating("Ann"))})
    result = tieout.replay(write_policy(tmp_path / "policy", CAP), folder)
    assert (result.counts.calls, result.unchecked, result.damaged) == (2, [], [])
    assert [(each.file, each.transcript, each.message) for each in result.findings] == [
        (f"{folder}/0.json", 0, 5)
    ]


def test_the_same_run_in_two_files_is_two_conversations(tmp_path):
    folder = written(tmp_path / "logs", {"a.jsonl": repeating("Ann"), "b.jsonl": repeating("Ann")})
    assert told(folder) == expected("Ann", "Ann")


@pytest.mark.parametrize(
    "names",
    [
        ("chat.jsonl.10", "chat.jsonl.2", "chat.jsonl"),
        ("chat.jsonl.2025-02-28", "chat.jsonl.2025-03-01", "chat.jsonl"),
    ],
)
def test_rotated_messages(tmp_path, names):
    messages = story("Ann")
    logs = dict(zip(names, (messages[:3], messages[3:6], messages[6:]), strict=True))
    assert told(written(tmp_path / "logs", logs)) == expected("Ann")


def test_messages_follow_their_times_and_count_once_where_files_overlap(tmp_path):
    messages = [
        each | {"session_id": "s", "timestamp": 1_700_000_000 + n} for n, each in enumerate(story("Ann"))
    ]
    assert told(written(tmp_path / "logs", {"a.jsonl": messages[3:], "b.jsonl": messages[:5]})) == expected(
        "Ann"
    )


def test_messages_without_an_id_stay_with_their_file(tmp_path):
    folder = written(tmp_path / "logs", {"a.jsonl": story("Ann"), "b.jsonl": story("Bo")})
    assert told(folder) == expected("Ann", "Bo")


def test_the_requests_of_a_batch_do_not_go_on_from_each_other(tmp_path):
    ask, hello, again, refund, *_ = story("Ann")
    records = [*batch("a", [ask, refund]), *batch("b", [ask, hello, again, refund])]
    folder = written(tmp_path / "logs", {"in.jsonl": records[::2], "out.jsonl": records[1::2]})
    assert [(len(each.messages), each.unread) for each in read_logs(find_logs([folder]))] == [
        (2, ()),
        (4, ()),
    ]


def test_a_record_that_only_adds_to_an_earlier_one_leaves_nothing_unchecked(tmp_path):
    records = [{"session_id": "s", "messages": story("Ann")[:end]} for end in (2, 5, 8)]
    assert told(written(tmp_path / "logs", {"a.jsonl": records}))[-1:] == expected("Ann")


def test_a_resumed_session_writes_its_records_again(tmp_path):
    records = [
        {"type": each["role"].replace("tool", "user"), "uuid": f"u{n}", "sessionId": "s", "message": each}
        for n, each in enumerate(story("Ann"))
    ]
    again = [each | {"version": "2"} for each in records]
    assert told(written(tmp_path / "one", {"a.jsonl": records[:5] + again})) == expected("Ann")
    assert told(written(tmp_path / "two", {"a.jsonl": records[:5], "b.jsonl": again})) == expected("Ann")


def test_a_line_may_have_its_id_in_metadata(tmp_path):
    lines = [each | {"metadata": {"session_id": who}} for who in ("Ann", "Bo") for each in story(who)]
    assert told(written(tmp_path / "logs", {"a.jsonl": lines})) == expected("Ann", "Bo")


@pytest.mark.parametrize(
    ("logs", "words"),
    [
        ({"a.jsonl": chained("Ann")[1:]}, "goes on from the response 'Ann1'"),
        (
            {
                "a.json": [{"conversation_id": "c", "messages": story("Ann")[:5]}],
                "b.json": [{"conversation_id": "c", "messages": story("Ann")[5:]}],
            },
            "another record of the conversation 'c'",
        ),
        (
            {
                "a.json": [{"conversation_id": "c", "messages": story("Ann")[:5]}],
                "b.jsonl": [each | {"conversation_id": "c"} for each in repeating("Bo")[:2]],
            },
            "another record of the conversation 'c'",
        ),
        (
            {
                "a.jsonl": [each | {"session_id": "c"} for each in story("Ann")[:5]],
                "b.jsonl": [each | {"session_id": "c"} for each in repeating("Bo")[:2]],
            },
            "another record of the conversation 'c'",
        ),
        (
            {"a.jsonl": [*batch("a", story("Ann")[:4]), batch("b", story("Bo")[:4])[0]]},
            "request 'b' of a batch",
        ),
        (
            {"a.jsonl": batch("a", story("Ann")[:4]), "b.jsonl": batch("a", story("Bo")[:4])},
            "two requests with the custom_id 'a'",
        ),
    ],
)
def test_what_cannot_be_joined_is_reported(tmp_path, logs, words):
    result = tieout.replay(write_policy(tmp_path / "policy", CAP), written(tmp_path / "logs", logs))
    assert [words in gap.reason for gap in result.unchecked] == [True]
