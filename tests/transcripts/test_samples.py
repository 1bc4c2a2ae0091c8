"""Logs that real libraries wrote, each of one story: the agent looks an order up, and then refunds 900."""

import contextlib
import json
import os
import random
import re
from pathlib import Path

import pytest

from support.chats import write_policy
from tieout.errors import InputError
from tieout.gate.evaluator import Evaluator
from tieout.replays import run
from tieout.transcripts.logs import Transcript, read_logs

FOLDER = Path(__file__).parents[1] / "cases/logs"
CASES = [json.loads(line) for line in (FOLDER / "logs.jsonl").read_text().splitlines()]
#: It reads the amount where each format has it, so a call that loses its name or arguments would pass.
NO_BIG_REFUND = """package tieout.policy
allow := true
deny contains "big" if { input.tool == "refund"; input.args.amount == 900 }
deny contains "big" if { some key in ["input", "command", "commands", "text", "diff"]
    contains(json.marshal(input.args[key]), "900") }
"""


@pytest.fixture(scope="module")
def replay(tmp_path_factory):
    evaluator = Evaluator(
        write_policy(tmp_path_factory.mktemp("samples"), "", rules=NO_BIG_REFUND), None, None
    )
    return lambda *logs: run.replay_logs(evaluator, list(map(str, logs)), run.Setting())


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_each_call_of_a_sample_is_judged_once(replay, case):
    result = replay(FOLDER / case["file"])
    if case.get("unchecked"):
        assert (result.verdict, {gap.rule for gap in result.unchecked} >= {"no-arguments"}) == (
            "review",
            True,
        )
        return
    assert (len(result.findings), result.unchecked, result.damaged) == (1, [], [])
    assert (result.counts.calls, result.counts.conversations) == (2, case["conversations"])


@pytest.mark.parametrize(
    ("name", "tools"),
    [
        ("langfuse/google-adk-2025-08-28.trace.json", ["say_hello"]),
        ("langfuse/langgraph-python-2025-08-22.trace.json", ["Web-Search"]),
        ("langfuse/openai-agents-2025-09-30.trace.json", ["get_weather"]),
        ("langfuse/vercel-aisdk-2025-11-17.trace.json", ["getWeather"]),
        (
            "langfuse/pydantic-ai-tools-2025-12-04.trace.json",
            ["get_pun_suggestion", "get_dad_joke_suggestion", "get_one_liner_suggestion", "final_result"],
        ),
        (
            "langsmith/trace_albums_tracks.jsonl",
            ["execute_sql_query", "get_database_schema", "execute_sql_query"],
        ),
        ("openinference/quo_tav_agent.json", ["tavily_search", "tavily_extract"]),
    ],
)
def test_real_exports(shared, name, tools):
    [transcript] = read_logs([str(shared / "data/traces" / name)])
    assert [
        call.name for message in transcript.messages for call in message.calls if call.has_arguments
    ] == tools
    assert not transcript.unread and not any(message.unread for message in transcript.messages)


#: A key, a value of `type` or the like, or one step of a dotted key, at any depth of JSON within JSON.
WORD = re.compile(r'(?<=[".])[A-Za-z][\w-]*(?=\\*"|\.\w)')
ABOUT_CALLS = re.compile("call|use|function|arguments|args", re.IGNORECASE)
#: How many other words of each sample are renamed everywhere, and how many in one place only.
RENAMES = int(os.environ.get("TIEOUT_TEST_RENAMES", "8"))
STORY = {"refund", "get_order", "order", "amount", "A-7", "command", "commands", "diff", "tool-refund"}


def renamed(text, words):
    for word in reversed(words):
        text = f"{text[: word.start()]}zzz{text[word.end() :]}"
    return text


def renamings(text, chance):
    """The text with one of the format's own words renamed, everywhere or in one place."""
    found = [
        word
        for word in WORD.finditer(text)
        if word[0] not in STORY and not (word[0] == "text" and "refund 900" in text[word.end() :][:20])
    ]
    names = sorted({word[0] for word in found})
    for name in sorted({*filter(ABOUT_CALLS.search, names), *chance.sample(names, min(RENAMES, len(names)))}):
        yield name, renamed(text, [word for word in found if word[0] == name])
    for word in chance.sample(found, min(RENAMES, len(found))):
        yield f"{word[0]} at {word.start()}", renamed(text, [word])


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_no_renamed_type_or_key_lets_the_refund_pass(replay, tmp_path, case):
    sound = json.dumps([{"role": "assistant", "tool_calls": [{"id": "1", "name": "get_order", "args": {}}]}])
    log, passed = tmp_path / Path(case["file"]).name, []
    (tmp_path / "sound.json").write_text(sound)
    for change, text in renamings((FOLDER / case["file"]).read_text(), random.Random(case["name"])):
        log.write_text(text)
        try:
            passed += [change] if replay(log, tmp_path / "sound.json").passed else []
        except InputError:
            continue
    assert not passed


JUNK = (None, True, 7, 10**30, "", "x", "{", [], [None], ["x"], [[]], [{}], {}, {"type": []}, {"x": {"y": 1}})


def spoilt(value, chance):
    """With one value replaced by junk, at any depth of JSON within JSON."""
    if type(value) is str and value[:2] in ('{"', "[{") and chance.random() < 0.8:
        with contextlib.suppress(ValueError):
            return json.dumps(spoilt(json.loads(value), chance))
    if not value or type(value) not in (dict, list) or (len(value) > 1 and chance.random() < 0.1):
        return chance.choice(JUNK)
    big = sorted(value if type(value) is dict else range(len(value)), key=lambda key: len(str(value[key])))
    key = big[-1] if len(str(value[big[-1]])) > 2000 and type(value) is dict else chance.choice(big)
    changed = value.copy()
    changed[key] = spoilt(value[key], chance)
    return changed


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_junk_anywhere_in_a_sample_is_read_or_reported(tmp_path, case):
    text, log, chance = (
        (FOLDER / case["file"]).read_text(),
        tmp_path / "log.json",
        random.Random(case["name"]),
    )
    records = list(map(json.loads, text.splitlines())) if case["file"].endswith("l") else json.loads(text)
    for _ in range(3 * RENAMES):
        log.write_text(json.dumps(spoilt(records, chance)))
        assert all(isinstance(item, Transcript) or str(log) in item.message for item in read_logs([str(log)]))
