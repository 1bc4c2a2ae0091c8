"""One conversation in every format and container, and logs that are damaged."""

import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import tieout
from support.chats import sale, write_log, write_policy
from tieout.transcripts.logs import Transcript, read_logs

ASK, QUOTE, YES = "Upgrade order A100, please.", "That costs an extra $40. Shall I proceed?", "Yes."
ARGS, RESULT = {"order": "A100", "amount": 80}, '{"charged": 80}'
CHAT = sale(40, 80)[:5]


def said(role, text, key="content", **part):
    return {"role": role, key: [part | {"text" if key == "content" else "content": text}]}


RESPONSES = [
    {"role": "user", "content": ASK},
    said("assistant", QUOTE, type="output_text") | {"type": "message"},
    said("user", YES, type="input_text"),
    {"type": "function_call", "call_id": "c1", "name": "charge", "arguments": json.dumps(ARGS)},
    {"type": "function_call_output", "call_id": "c1", "output": RESULT},
]
ANTHROPIC = [
    {"role": "user", "content": ASK},
    said("assistant", QUOTE, type="text"),
    said("user", YES, type="text"),
    {"role": "assistant", "content": [{"type": "tool_use", "id": "c1", "name": "charge", "input": ARGS}]},
    {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c1", "content": RESULT}]},
]
TAU2 = [
    CHAT[0],
    {"role": "assistant", "content": json.dumps({"message": QUOTE})},
    CHAT[2],
    {"role": "assistant", "tool_calls": [{"id": "c1", "name": "charge", "arguments": ARGS}]},
    {"role": "tool", "id": "c1", "content": RESULT, "requestor": "assistant", "error": False},
]
PARTS = [
    said("user", ASK, "parts", type="text"),
    said("assistant", QUOTE, "parts", type="text"),
    said("user", YES, "parts", type="text"),
    {"role": "assistant", "parts": [{"type": "tool_call", "id": "c1", "name": "charge", "arguments": ARGS}]},
]


def spans(*attributes):
    """An OTLP export, with the last span first."""
    made = [
        {
            "traceId": "ab" * 16,
            "startTimeUnixNano": str(1_700_000_000 * 10**9 + number),
            "attributes": [{"key": key, "value": {"stringValue": value}} for key, value in each.items()],
        }
        for number, each in enumerate(attributes)
    ]
    return {"resourceSpans": [{"scopeSpans": [{"spans": made[::-1]}]}]}


def model_call(end):
    given, answer = json.dumps(PARTS[:end]), json.dumps([PARTS[end]])
    return {"gen_ai.operation.name": "chat", "gen_ai.input.messages": given, "gen_ai.output.messages": answer}


TOOL_RUN = {
    "gen_ai.operation.name": "execute_tool",
    "gen_ai.tool.name": "charge",
    "gen_ai.tool.call.id": "c1",
    "gen_ai.tool.call.result": RESULT,
}

#: For each format, the records of a log.
FORMATS = {
    "chat": [{"messages": CHAT}],
    "bare list": [CHAT],
    "a message a line": CHAT,
    "requests with their responses": [
        {"request": {"messages": CHAT[:end]}, "response": {"choices": [{"message": reply}]}}
        for end, reply in [(1, CHAT[1]), (3, CHAT[3]), (5, {"role": "assistant", "content": "Done."})]
    ],
    "responses": [{"input": RESPONSES}],
    "anthropic": [{"system": "Be brief.", "messages": ANTHROPIC}],
    "tau-bench": [{"task_id": 0, "reward": 0.0, "traj": CHAT}],
    "tau2-bench": [{"info": {}, "simulations": [{"id": "s", "messages": TAU2}]}],
    "otlp": [spans(model_call(1), model_call(3), TOOL_RUN)],
    "otlp in several exports": [spans(model_call(1)), spans({}, model_call(3), TOOL_RUN)],
}


def as_lines(records):
    return "".join(f"{json.dumps(record)}\n" for record in records)


CONTAINERS = {
    "log.jsonl": lambda records: as_lines(records).encode(),
    "log.json": lambda records: json.dumps(records[0] if len(records) == 1 else records, indent=1).encode(),
    "log.jsonl.gz": lambda records: gzip.compress(as_lines(records).encode()),
    "windows.jsonl": lambda records: as_lines(records).replace("\n", "\r\n\r\n").encode("utf-8-sig"),
    "powershell.txt": lambda records: as_lines(records).encode("utf-16"),
}


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("layout", FORMATS)
def test_every_format_gives_the_same_finding(tmp_path, layout, container):
    (tmp_path / container).write_bytes(CONTAINERS[container](FORMATS[layout]))
    result = tieout.replay(write_policy(tmp_path), tmp_path / container)
    [found] = result.findings
    assert (found.transcript, found.message, found.quote.quoted, found.quote.moved) == (0, 3, 40, 80)
    assert (result.counts.conversations, result.damaged) == (1, [])


@pytest.mark.parametrize("history", [CHAT, RESPONSES, ANTHROPIC, TAU2, PARTS])
def test_the_gates_history_takes_the_same_formats(tmp_path, history):
    action = {"tool": "charge", "args": ARGS, "history": history[:3]}
    assert tieout.Gate.load(write_policy(tmp_path)).check(action).findings[0].rule == "wrong_quote"


def test_a_folder_is_searched_and_a_file_named_twice_is_read_once(tmp_path):
    (tmp_path / "logs/monday").mkdir(parents=True)
    first = write_log(tmp_path / "logs", sale(40, 80))
    write_log(tmp_path / "logs/monday", sale(), sale(40, 41))
    (tmp_path / "logs/notes.txt").write_text("Not a log.")
    counts = tieout.replay(write_policy(tmp_path), tmp_path / "logs", first).counts
    assert (counts.files, counts.conversations, counts.quotes_wrong) == (2, 3, 2)


@pytest.mark.parametrize(
    "line",
    [
        b'{"messages": [{"role": "user", "cont',
        b'{"messages": [{"content": "no role"}]}',
        b'{"messages": [], "messages": []}',
        b'{"level": "info"}',
        b'{"messages": [{"role": "user", "content": "\xff"}]}',
        b"[" * 5000 + b"]" * 5000,
    ],
    ids=lambda line: repr(line[:30]),
)
def test_a_damaged_line_is_named_and_the_rest_keep_their_places(tmp_path, cli, line):
    good, bad = (json.dumps({"messages": talk}).encode() for talk in (sale(), sale(40, 80)))
    (tmp_path / "log.jsonl").write_bytes(b"\n".join([good, line, bad]))
    result = json.loads(cli("replay", write_policy(tmp_path), "log.jsonl", "--json").stdout)
    assert [found["transcript"] for found in result["findings"]] == [2]
    assert (result["counts"]["damaged"], result["damaged"][0]["line"]) == (1, 2)

    (tmp_path / "log.jsonl").write_bytes(b"\n".join([good, line]))
    done = cli("replay", "policy", "log.jsonl")
    assert (done.exit_code, "log.jsonl:2" in done.stdout) == (3, True)


@pytest.mark.parametrize("container", ["log.json", "log.jsonl.gz"])
def test_a_file_that_is_cut_off_is_checked_as_far_as_it_goes(tmp_path, container):
    whole = CONTAINERS[container]([{"id": str(hash((n,))), "messages": sale()} for n in range(3000)])
    (tmp_path / container).write_bytes(whole[: len(whole) * 3 // 4])
    result = tieout.replay(write_policy(tmp_path), tmp_path / container)
    assert (result.verdict, result.counts.damaged) == ("review", 1)
    assert 1500 < result.counts.conversations < 3000


@pytest.mark.parametrize(
    ("content", "code"),
    [
        ("", 2),
        ("[]", 2),
        ("Dear log,", 2),
        ('{"messages": []}', 3),
        ('{"messages": [{"role": "user", "content": "Hello?"}]}', 3),
        (json.dumps(spans({"gen_ai.operation.name": "chat"})), 3),
    ],
)
def test_a_log_with_nothing_to_check_is_not_a_pass(tmp_path, cli, content, code):
    assert cli("replay", write_policy(tmp_path), "-", stdin=content).exit_code == code


KEYS = "role content type text messages tool_calls function name arguments id input output parts simulations"
WORDS = st.sampled_from(["user", "assistant", "tool", "text", "tool_use", "function_call", "{}", ""])
JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | WORDS,
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=4)
    ),
)


@given(st.lists(JUNK, min_size=1, max_size=3))
def test_any_json_is_read_or_reported(tmp_path_factory, records):
    path = tmp_path_factory.getbasetemp() / "junk.jsonl"
    path.write_text(as_lines(records))
    assert all(isinstance(item, Transcript) or str(path) in item.message for item in read_logs([str(path)]))
