"""The conversations in log files, whose layout is told from their content."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import msgspec

from tieout.documents import files
from tieout.documents.json_records import Damage, JsonFile, JsonRecord, damage
from tieout.errors import InputError
from tieout.transcripts import spans, threads
from tieout.transcripts.messages import Message, read_messages, stamped
from tieout.transcripts.moments import Moment, moment_of

_SUFFIXES = tuple(f".{kind}{zipped}" for kind in ("json", "jsonl", "ndjson") for zipped in ("", ".gz"))
#: The lists that make a file big. Each of their items is read on its own.
_STREAMED_KEYS = ("simulations", "resourceSpans", "conversations")
_MESSAGE_KEYS = ("messages", "traj", "conversation", "history", "input", "items", "data")
_THREAD_KEYS = ("conversation_id", "session_id", "thread_id")
_NO_LAYOUT = (
    "not a conversation: expected a list of messages, or an object with "
    "'messages', 'input', 'traj', 'simulations' or 'resourceSpans'"
)


class Transcript(msgspec.Struct, frozen=True, kw_only=True):
    file: str = ""
    index: int = 0
    line: int
    messages: list[Message]
    id: str | None = None
    instructions: str = ""
    """A system prompt that the log keeps apart, so that it shifts no message's index."""
    time: Moment = None
    agent: str | None = None
    context: dict[str, Any] = {}
    tools: dict[str, str] = {}
    """The tools that the log says the model was offered, each with its description, which may be empty."""
    is_request: bool = False
    """A later request may repeat this one and carry on."""


def find_logs(paths: Iterable[files.StrPath]) -> list[str]:
    """The files named, and the logs in the folders named, each once. Refuses what is not there."""
    found: dict[object, str] = {}
    for path in map(str, paths):
        if path == files.STDIN:
            found[path] = path
        elif Path(path).is_dir():
            inside = [file for file in sorted(Path(path).rglob("*")) if _is_log(file, Path(path))]
            if not inside:
                raise InputError(f"{path}: holds no .json, .jsonl or .ndjson file, gzipped or not")
            for file in inside:
                found.setdefault(file.resolve(), str(file))
        else:
            if not Path(path).is_fifo():  # Opening a pipe just to look would end it.
                with files.open_binary(path):
                    pass
            found.setdefault(Path(path).resolve(), path)
    return list(found.values())


def _is_log(file: Path, folder: Path) -> bool:
    hidden = any(part.startswith(".") for part in file.relative_to(folder).parts)
    return file.name.lower().endswith(_SUFFIXES) and not hidden and file.is_file()


def read_log(path: str, advance: Callable[[int], None] = lambda size: None) -> Iterator[Transcript | Damage]:
    """Stream a file's conversations. One that is damaged keeps its index, so the others keep theirs."""
    name = files.display_name(path)
    index = 0
    with ExitStack() as stack:
        try:
            stream = stack.enter_context(files.open_binary(path))
        except InputError as error:
            yield Damage(name, 1, str(error))
            return
        for found in _joined(
            _conversations(JsonFile(stream, name, streamed=_STREAMED_KEYS, advance=advance).records(), name)
        ):
            if isinstance(found, Transcript):
                yield msgspec.structs.replace(found, file=name, index=index)
            else:
                yield found.damage if isinstance(found, _Lost) else found
            index += not isinstance(found, Damage)


class _Lost(msgspec.Struct, frozen=True):
    """Damage that stands in the place of a whole conversation."""

    damage: Damage


_Item = Transcript | _Lost | Damage


def _conversations(records: Iterator[JsonRecord | Damage], name: str) -> Iterator[_Item]:
    loose: dict[str | None, tuple[int, list[Message]]] = {}  # Messages that came one to a record.
    held: list[Damage] = []  # Only the first sound record tells whether damage took a whole conversation.
    whole: bool | None = None
    with closing(spans.SpanStore()) as store:
        for record in records:
            if isinstance(record, JsonRecord):
                value = record.value
                is_export = type(value) is dict and "resourceSpans" in value
                whole = not is_export and not _is_message(value)
                yield from map(_Lost, held) if whole else held
                held.clear()
                try:
                    if is_export:
                        store.add(value, record.line)
                    elif whole:
                        yield from _unpack(value, record.line, name)
                    else:
                        thread = loose.setdefault(_first_text(value, _THREAD_KEYS), (record.line, []))[1]
                        thread += read_messages([value], "message")
                except (InputError, ValueError) as error:
                    yield damage(name, record.line, str(error).removeprefix("message[0]: "))
            elif whole is None:
                held.append(record)
            else:
                yield _Lost(record) if whole else record
        yield from held
        for thread_id, (line, messages) in loose.items():
            yield Transcript(line=line, messages=messages, id=thread_id)
        for line, thread_id, group in store.groups():
            try:
                yield Transcript(line=line, messages=spans.conversation(group), id=thread_id, is_request=True)
            except InputError as error:
                yield _Lost(damage(name, line, f"conversation {thread_id[:80]}: {error}"))


def _joined(items: Iterator[_Item]) -> Iterator[_Item]:
    """Fold each request into the one before, if it repeats that one as its history."""
    last: Transcript | None = None
    for item in items:
        if last and isinstance(item, Transcript) and item.is_request and _goes_on(last, item):
            threads.extend(last.messages, item.messages)
            continue
        if last:
            yield last
        last = item if isinstance(item, Transcript) and item.is_request else None
        if not last:
            yield item
    if last:
        yield last


def _goes_on(last: Transcript, request: Transcript) -> bool:
    return len(request.messages) > len(last.messages) and threads.continues(last.messages, request.messages)


def _is_message(value: Any) -> bool:
    if type(value) is not dict or any(type(value.get(key)) is list for key in ("messages", "traj")):
        return False
    return "role" in value or (type(value.get("type")) is str and _message_list(value) is None)


def _unpack(value: Any, line: int, name: str) -> Iterator[Transcript | _Lost]:
    if type(value) is dict and type(many := value.get("simulations", value.get("conversations"))) is list:
        policy = _first_text(_inside(value, "info", "environment_info"), ("policy",)) or ""
        parts = [(item, policy) for item in many]
    elif type(value) is list and value and not any(map(_is_message, value)):
        parts = [(item, "") for item in value]
    else:
        parts = [(value, "")]
    for part, policy in parts:
        try:
            yield _conversation(part, line, policy)
        except InputError as error:
            yield _Lost(damage(name, line, str(error)))


def _conversation(value: Any, line: int, policy: str) -> Transcript:
    if type(value) is list:
        return Transcript(line=line, messages=read_messages(value, "messages"))
    if type(value) is not dict:
        raise InputError(_NO_LAYOUT)
    request = (
        _inside(value, "request", "body") or _inside(value, "request") or _inside(value, "body") or value
    )
    response = _inside(value, "response", "body") or _inside(value, "response") or value
    key, reply = _message_list(request), _reply(response)
    if key is None and not reply:
        raise InputError(_NO_LAYOUT)
    history = request[key] if key else []
    if type(history) is str:
        history = [{"role": "user", "content": history}]
    system = [{"role": "system", "content": request.get("system") or request.get("instructions")}]
    messages, time = (
        read_messages([*history, *reply], key or "output"),
        moment_of(value) or moment_of(response),
    )
    return Transcript(
        line=line,
        messages=messages[: len(history)] + stamped(messages[len(history) :], time),
        id=_first_text(value, (*_THREAD_KEYS, "id", "task_id")),
        instructions=read_messages(system, "system")[0].text or policy,
        time=time,
        agent=_first_text(value, ("agent",)),
        context=_inside(value, "context"),
        is_request=bool(reply),
    )


def _message_list(value: dict[str, Any]) -> str | None:
    key = next((key for key in _MESSAGE_KEYS if type(value.get(key)) is list), None)
    is_prompt = type(value.get("input")) is str and "call_id" not in value
    return key or ("input" if is_prompt else None)


def _reply(response: dict[str, Any]) -> list[Any]:
    """The model's answer in a response of OpenAI's two APIs or of Anthropic's."""
    choices, output = response.get("choices"), response.get("output")
    if type(choices) is list and choices:
        return [_inside(choices[0], "message")]
    if type(output) is list:
        return output
    return [response] if response.get("role") == "assistant" else []


def _inside(value: Any, *keys: str) -> dict[str, Any]:
    for key in keys:
        value = value.get(key) if type(value) is dict else None
    return value if type(value) is dict else {}


def _first_text(value: dict[str, Any], keys: Iterable[str]) -> str | None:
    return next((str(value[key]) for key in keys if type(value.get(key)) in (str, int)), None)
