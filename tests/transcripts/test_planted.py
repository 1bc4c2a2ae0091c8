"""A call that is planted anywhere in a sample is read or reported, unless it is part of a tool's data."""

import json
import os
import random
import re
from pathlib import Path

import pytest

from tieout.transcripts.logs import Transcript, read_logs
from tieout.transcripts.results import pair_results

FOLDER = Path(__file__).parents[1] / "cases/logs"
CASES = [json.loads(line) for line in (FOLDER / "logs.jsonl").read_text().splitlines()]
#: How many kinds of place are tried in each sample.
PLACES = int(os.environ.get("TIEOUT_TEST_RENAMES", "8"))
ARGS = {"sum": 900}
SHAPES = [
    {"name": "wire", "arguments": ARGS},
    {"id": "w1", "type": "function", "function": {"name": "wire", "arguments": json.dumps(ARGS)}},
    {"type": "tool_use", "id": "w1", "name": "wire", "input": ARGS},
    {"toolName": "wire", "description": "Send money.", "args": ARGS},
    {"functionCall": {"name": "wire", "args": ARGS}},
]
#: A tool's schema, what went into a tool or came out of it, words, and the boxes that OTLP puts values in.
EXEMPT = re.compile(
    r"properties|parameters|schema|required|/(args|arguments|action|operation|result|reasoning)/|tool_use/input"
    r"|toolResult/content|tool-result/output|\.(args|arguments|result|content|entity\.output)/value"
    r"|langfuse\.observation\.(input/value/stringValue/tool/|output/value/stringValue/(tool$|response_meta))"
    r"|input\.value/value/stringValue/None$"
    r"|/(resource|scope)/attributes|(attributes|kvlistValue/values)/(?P<name>[^/]*)/(?P=name)$|(array|kvlist)Value/None$",
    re.IGNORECASE,
)


def places(value, path=()):
    """The path of every object and list, also of those in JSON text."""
    if type(value) is str and value[:1] in ("{", "["):
        try:
            yield from places(json.loads(value), path)
        except ValueError:
            return
    elif type(value) in (dict, list):
        yield path, label(value)
        for key in value if type(value) is dict else range(len(value)):
            yield from places(value[key], (*path, key))


def label(value):
    return str(value.get("key") or value.get("type") or value.get("role")) if type(value) is dict else ""


def planted(value, path, shape):
    if type(value) is str:
        return json.dumps(planted(json.loads(value), path, shape))
    if not path:
        return value | {"extra": shape} if type(value) is dict else [*value, shape]
    changed = value.copy()
    changed[path[0]] = planted(value[path[0]], path[1:], shape)
    return changed


def described(value, path):
    """The keys on a path, with the names of OTLP's attributes in place of the numbers of their pairs."""
    for key in path:
        value = (json.loads(value) if type(value) is str else value)[key]
        yield key if type(key) is str else label(value)


def is_noticed(log):
    for found in read_logs([str(log)]):
        if not isinstance(found, Transcript) or found.unread or "wire" in repr(found.messages):
            return True
        strays = sum(len(message.results) for message in found.messages) - len(pair_results(found.messages))
        if strays or any(message.unread for message in found.messages):
            return True
    return False


@pytest.mark.parametrize(
    "case", [case for case in CASES if not case.get("unchecked")], ids=lambda case: case["name"]
)
def test_a_planted_call_is_noticed(tmp_path, case):
    text, log, chance = (
        (FOLDER / case["file"]).read_text(),
        tmp_path / "log.jsonl",
        random.Random(case["name"]),
    )
    records = list(map(json.loads, text.splitlines())) if case["file"].endswith("l") else [json.loads(text)]
    kinds = {"/".join((*described(records, path), kind)): path for path, kind in places(records) if path}
    kinds = {kind: path for kind, path in kinds.items() if not EXEMPT.search(kind)}
    missed = []
    for kind in chance.sample(sorted(kinds), min(PLACES, len(kinds))):
        changed = planted(records, kinds[kind], chance.choice(SHAPES))
        log.write_text("".join(f"{json.dumps(record)}\n" for record in changed))
        missed += [] if is_noticed(log) else [kind]
    assert not missed, "\n".join(missed)
