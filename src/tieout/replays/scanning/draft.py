"""`scan --draft`: a commented policy to start from, with how often each of its rules would have fired."""

import json
import pickle
import re
import tempfile
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from decimal import Decimal
from pathlib import Path
from typing import IO, Any

import msgspec

from tieout.documents import files
from tieout.errors import InputError
from tieout.gate.bundle import SETTINGS
from tieout.gate.evaluator import Evaluator
from tieout.gate.tool_names import bare_name
from tieout.replays.audit import Setting
from tieout.replays.result import LocatedFinding
from tieout.replays.run import replay_conversations
from tieout.replays.scanning.calls import LoggedCall
from tieout.replays.scanning.destinations import Destinations
from tieout.replays.scanning.run import POLICY, Scan
from tieout.replays.scanning.shapes import Shape
from tieout.replays.scanning.suggestions import Habits, Suggestion
from tieout.transcripts.logs import Transcript
from tieout.transcripts.results import CallOutcome
from tieout.values.plurals import counted

_SCHEMA_RULE = "bad-arguments"
_BARE_KEY = re.compile(r"[A-Za-z0-9_-]+")
_INTRODUCTION = """\
A draft by `tieout scan`, from {conversations}. It describes what the agent did, which may not be what it
should do: read each rule, and correct or delete it.

Only [replies] stops anything. Every other rule is in shadow mode, where its findings are recorded and the
call still runs. To enforce a rule, delete its line `shadow = true`. To hold a call for a reviewer instead of
denying it, add `verdict = "review"`.

Each cap and budget counts within one conversation. To make it a daily limit for the agent, add the lines
`per = "agent"` and `window = "24h"`, and reword its message.

To see what a change would have found, run `tieout replay` with this folder and the logs."""


class DraftedRule(msgspec.Struct, frozen=True):
    """How often a suggested rule would have fired on the logs that suggested it."""

    id: str
    fired: int
    calls: int


class Draft:
    """Learns from the conversations of a scan. They are kept in `spool` to try the draft on."""

    def __init__(self, folder: files.StrPath, spool: IO[bytes]) -> None:
        self.path = Path(folder) / SETTINGS
        _check_is_free(Path(folder))
        self._spool, self._kept = spool, 0
        self._habits, self._destinations = Habits(), Destinations()
        self._shapes = defaultdict[str, Shape](Shape)

    def learn(self, transcript: Transcript, calls: list[LoggedCall]) -> None:
        """Take one conversation. A call that failed may have had wrong arguments, so it shapes no schema."""
        self._habits.add(calls)
        self._destinations.add(calls)
        for call in calls:
            if call.made.has_arguments and call.outcome is not CallOutcome.FAILED:
                self._shapes[call.tool].add(call.made.args)
        pickle.dump(transcript, self._spool)
        self._kept += 1

    def write(self, scan: Scan) -> list[DraftedRule]:
        """Try the draft on the logs, and write it with what came of that."""
        suggested = _by_id([*self._habits.suggestions(), *self._destinations.suggestions()])
        trial = "\n".join([*_naming(scan), _before_replies(), *_rules(suggested, None), *self._schemas(None)])
        fired = _Firings(self._try(trial), scan)
        head = _head(scan, has_schemas=bool(self._shapes))
        text = "\n".join([*head, *_rules(suggested, fired), *self._schemas(fired)])
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{self.path.parent}: cannot be created: {error.strerror}") from error
        with files.write_atomically(self.path, replace=False) as stream:
            stream.write(text.encode())
        return [
            DraftedRule(id, len(fired.of(id, rule.tool)), fired.calls[rule.tool])
            for id, rule in suggested.items()
        ]

    def _try(self, text: str) -> list[LocatedFinding]:
        if not self._shapes:
            return []
        with tempfile.TemporaryDirectory(prefix="tieout-draft-") as folder:
            Path(folder, SETTINGS).write_text(text, "utf-8")
            evaluator = Evaluator(folder, None, None)
        self._spool.seek(0)
        result = replay_conversations(
            evaluator, (pickle.load(self._spool) for _ in range(self._kept)), Setting()
        )
        return result.findings + result.attempts

    def _schemas(self, fired: "_Firings | None") -> Iterator[str]:
        for tool, shape in sorted(self._shapes.items()):
            schema = shape.schema()
            properties = schema.pop("properties", {})
            if fired:
                grounds = f"The arguments of {tool}, as in {counted(shape.count, 'call')} that did not fail."
                yield from map(_comment, (grounds, fired.in_words(_SCHEMA_RULE, tool)))
            yield f"[schemas.{_key(tool)}]"
            yield from _pairs(schema)
            yield from (f"properties.{pair}" for pair in _pairs(properties))
            yield ""


class _Firings:
    def __init__(self, findings: Iterable[LocatedFinding], scan: Scan) -> None:
        self.calls = {tool.name: tool.calls for tool in scan.tools}
        self._found = defaultdict[tuple[str, str | None], list[LocatedFinding]](list)
        for finding in findings:
            self._found[finding.rule, finding.tool if finding.rule == _SCHEMA_RULE else None].append(finding)

    def of(self, rule: str, tool: str) -> list[LocatedFinding]:
        return self._found[rule, tool if rule == _SCHEMA_RULE else None]

    def in_words(self, rule: str, tool: str) -> str:
        found = self.of(rule, tool)
        return (
            f"It would have fired on {len(found):,} of {counted(self.calls[tool], 'call')}{_spread(found)}."
        )


def _spread(found: list[LocatedFinding]) -> str:
    conversations = {(finding.file, finding.transcript) for finding in found}
    return f", in {counted(len(conversations), 'conversation')}" if found else ""


def _check_is_free(folder: Path) -> None:
    try:
        is_free = not any(folder.iterdir())
    except FileNotFoundError:
        return
    except OSError as error:
        raise InputError(f"{folder}: cannot hold a draft: {error.strerror}") from error
    if not is_free:
        raise InputError(
            f"{folder}: the folder is not empty; give a new one, so that no policy is overwritten"
        )


def _by_id(suggestions: list[Suggestion]) -> dict[str, Suggestion]:
    found, taken = {}, Counter[str]()
    for suggestion in suggestions:
        id = re.sub(r"\W+", "-", suggestion.name).strip("-")
        taken[id] += 1
        found[id if taken[id] == 1 else f"{id}.{taken[id]}"] = suggestion
    return found


def _head(scan: Scan, *, has_schemas: bool) -> Iterator[str]:
    introduction = _INTRODUCTION.format(conversations=counted(scan.counts.conversations, "conversation"))
    yield "\n#\n".join(map(_comment, introduction.split("\n\n")))
    yield ""
    yield from _naming(scan)
    if has_schemas:
        yield _comment("The schemas at the end are in shadow mode while this line is here.")
        yield f"shadow = {_value([_SCHEMA_RULE])}\n"
    false = [finding for finding in scan.findings if finding.tool is None and not finding.replay_only]
    stopped = len({(finding.file, finding.transcript, finding.message) for finding in false})
    replies = counted(scan.counts.replies, "reply", "replies")
    yield f"{_before_replies()}# It would have fired on {stopped:,} of {replies}{_spread(false)}."
    yield "[replies]\n"


def _naming(scan: Scan) -> Iterator[str]:
    if len({bare_name(tool.name) for tool in scan.tools}) < len(scan.tools):
        yield _comment(
            "Some tools' names differ only in case or prefix, so each rule keeps to its very name."
        )
        yield "exact_names = true\n"


def _before_replies() -> str:
    """Scan's own policy, up to its last line."""
    return files.read_text(POLICY / SETTINGS).removesuffix("[replies]\n")


def _rules(suggested: dict[str, Suggestion], fired: _Firings | None) -> Iterator[str]:
    for id, rule in suggested.items():
        if fired:
            yield from map(_comment, (rule.grounds, fired.in_words(id, rule.tool)))
        yield f"[[{rule.table}]]"
        yield from _pairs({"id": id, "message": rule.message, "tools": [rule.tool]} | rule.options)
        yield "shadow = true\n"


def _comment(text: str) -> str:
    """A name from a log must not end the comment, and so become a setting."""
    plain = "".join(char if char.isprintable() else " " for char in text)
    return textwrap.fill(plain, 110, initial_indent="# ", subsequent_indent="# ", break_on_hyphens=False)


def _pairs(table: dict[str, Any]) -> Iterator[str]:
    return (f"{_key(name)} = {_value(value)}" for name, value in table.items())


def _key(name: str) -> str:
    return name if _BARE_KEY.fullmatch(name) else _value(name)


def _value(value: object) -> str:
    """A value as TOML, on one line. TOML's strings are JSON's, except that DEL must be escaped too."""
    if isinstance(value, dict):
        return f"{{ {', '.join(_pairs(value))} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    if isinstance(value, Decimal):
        return f"{value:f}"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
