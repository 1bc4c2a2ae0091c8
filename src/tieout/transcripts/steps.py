"""A request to a model with its response, or a whole conversation, as a step that others may be joined to."""

import re
from collections.abc import Callable, Iterator
from enum import Enum
from typing import Any

import msgspec
from msgspec.structs import replace

from tieout.documents import json_text
from tieout.errors import InputError
from tieout.transcripts import fields
from tieout.transcripts.fields import THREAD_KEYS, Item, decoded, first, first_text, inside, listed
from tieout.transcripts.formats import FORMATS
from tieout.transcripts.messages import MessageReader, plain_message
from tieout.transcripts.moments import Moment, moment_of, nanoseconds
from tieout.transcripts.suspects import Search, Suspect
from tieout.transcripts.types import Message, Transcript

NO_LAYOUT = (
    "not a conversation: expected a list of messages, a request with its response, the export of a trace, "
    "or an object with 'messages', 'input' or 'contents'"
)
_MESSAGE_KEYS = ("messages", "traj", "conversation", "history", "input", "contents", "items", "data")
_PROMPT_KEYS = ("input", "contents", "prompt")
_SYSTEM_KEYS = ("system", "instructions", "systemInstruction", "system_instruction")
_REPLIES = [each.reply for each in FORMATS if each.reply]
_STREAMS = [(each.is_chunk, each.stream) for each in FORMATS if each.is_chunk and each.stream]
_MESSAGE_IDS = [each.message_id for each in FORMATS if each.message_id]
_EVENT_STREAM = re.compile(r"\s*+(?:(?:id|retry)?:.*+\s++)*+(?:data|event):")
_BODY = re.compile(
    r'\s*+[\[{].*?"(?:role|messages|contents?|parts|choices|candidates|generations|created_at)"\s*:',
    re.DOTALL,
)


class StepKind(Enum):
    """What a step records, which decides how its messages are joined to the conversation."""

    WHOLE = "a conversation that stands alone"
    REQUEST = "a request to a model, which may repeat the conversation so far"
    RECAP = "the end of an agent's run, whose outputs may repeat what its tools' spans hold"
    TOOL = "a tool's run, whose outputs are the call and perhaps its result"
    OTHER = "a span that adds no messages"


class Step(msgspec.Struct, kw_only=True):
    """What one record or span adds to a conversation."""

    kind: StepKind
    line: int
    file: int = 0
    """The number of its log among those that are read together."""
    inputs: list[Message] = []
    outputs: list[Message] = []
    start: int = 0
    """In nanoseconds since 1970, or 0."""
    thread: str | None = None
    trace: str | None = None
    response_id: str | None = None
    previous_id: str | None = None
    """The response that this request goes on from, in place of repeating the history."""
    message_ids: list[str] = []
    """Those of a graph's state, whose messages keep their ids however they are trimmed or edited."""
    suspects: list[Suspect] = []
    about: Transcript
    """What it says about the conversation as a whole. This holds no messages."""


def message_key(value: Item) -> str | None:
    """The key under which a record holds its messages, or its one prompt."""
    key = next((key for key in _MESSAGE_KEYS if type(value.get(key)) is list), None)
    if key is None and "call_id" not in value:
        return next((key for key in _PROMPT_KEYS if type(value.get(key)) is str), None)
    return key


def is_chunk(record: Any) -> bool:
    """Whether a record is one event of a streamed response."""
    return type(record) is dict and any(knows(record) for knows, _ in _STREAMS)


def streams_that_may_hold(record: Any) -> list[Callable[[Item], bool]]:
    """The tests for the chunks of each stream in which this record would be one without messages."""
    formats = FORMATS if type(record) is dict and len(record) == 1 else ()
    return [each.is_chunk for each in formats if each.is_chunk and each.is_quiet and each.is_quiet(record)]


def message_id(message: Any) -> str | None:
    """The id under which a library gives a message again."""
    return next(filter(None, (read(message) for read in _MESSAGE_IDS)), None)


def from_chunks(chunks: list[Any]) -> list[Any] | None:
    """The messages that a stream adds up to, followed by any of its records that are no events of it."""
    for knows, add_up in _STREAMS:
        if own := [chunk for chunk in chunks if type(chunk) is dict and knows(chunk)]:
            return [*add_up(own), *(chunk for chunk in chunks if not (type(chunk) is dict and knows(chunk)))]
    return None


def read_record(record: Any, line: int) -> Step:
    """A record that is a conversation, or a request with its response. Raises InputError or ValueError."""
    if type(record) is list:
        return read_exchange(record, None, line, StepKind.WHOLE)
    if type(record) is not dict:
        raise InputError(NO_LAYOUT)
    request, response = _sides(record)
    if message_key(request) is None and not reply_in(response) and not _is_continued(request):
        raise InputError(NO_LAYOUT)
    step = read_exchange(request, response, line, StepKind.REQUEST)
    if request is not record:
        step.suspects += _around(record, request, response)
    time = moment_of(record) or moment_of(inside(response))
    holders = (record, inside(record, "metadata"), request, inside(request, "metadata"))
    step.thread = next(filter(None, (first_text(each, *THREAD_KEYS) for each in holders)), step.thread)
    step.outputs = stamped(step.outputs, time)
    step.about = replace(
        step.about,
        id=step.thread or first_text(record, "id", "task_id"),
        time=time,
        agent=first_text(record, "agent"),
        context=inside(record, "context"),
    )
    awaits_answer = "model" in record and bool(step.inputs) and step.inputs[-1].role != "assistant"
    if step.outputs or request is not record or awaits_answer or step.previous_id:
        step.start = nanoseconds(time)
        if not step.outputs:
            step.message_ids = list(filter(None, map(message_id, listed(request.get("messages")))))
    else:
        step.kind = StepKind.WHOLE
    return step


def _around(record: Item, request: Item, response: Any) -> list[Suspect]:
    """What looks like a call in a record, outside the two bodies. Those may be JSON text."""
    holders = [record, *(value for value in record.values() if type(value) is dict)]
    bodies = [
        value
        for holder in holders
        for value in holder.values()
        if type(value) is str and value.startswith(("{", "["))
    ]
    skipped = {
        id(request),
        id(response),
        *(id(body) for body in bodies if decoded(body) in (request, response)),
    }
    return [] if response is record else Search(skipped).under(record)


def _sides(record: Item) -> tuple[Item, Any]:
    wrapped = (decoded(record.get(key)) for key in ("request", "body", "input"))
    request = next((each for each in wrapped if type(each) is dict and each), record)
    if request is record.get("input") and message_key(record):
        request = record
    request = inside(decoded(request.get("body"))) or request
    response = decoded(first(record, "response", "chunks", "stream"))
    if type(response) is dict:
        response = decoded(first(response, "body", "chunks", "stream")) or response
    if response is None and (output := record.get("output")) is not None and reply_in(record) is None:
        response = output
    if is_cut_off(response):
        raise ValueError("the response is JSON that is cut off or damaged")
    return request, record if response is None else response


def is_cut_off(body: Any) -> bool:
    """Whether a text is the JSON of a request or response that a logger cut short, and so no one's words."""
    return type(body) is str and _BODY.match(body) is not None and decoded(body) is body


def _is_continued(request: Item) -> bool:
    return bool(request.get("previous_response_id"))


def read_exchange(request: Any, response: Any, line: int, kind: StepKind) -> Step:
    """A request and its response, either of which may be None. Raises InputError or ValueError."""
    reader, body, response = MessageReader(), inside(request), _events(response)
    key = message_key(body)
    history = _history(body[key] if key else request, key, kind)
    reply = [] if response is request and key and not _answers_itself(body) else reply_in(response) or []
    inputs, outputs = reader.read(history, key or "messages"), reader.read(reply, "response")
    if inputs and outputs[: len(inputs)] == inputs and inputs[-1].role != "assistant":
        outputs = outputs[len(inputs) :]  # The response repeats the request, as a graph's state does.
    answer = inside(response)
    settings = answer | inside(body, "config") | body
    search = Search({id(body[key]) if key else id(None), *map(id, reply)})
    found = search.under(body) if response is request else [*search.under(body), *search.under(answer)]
    if type(response) is list:
        found += replace(search, is_strict=True).within(response, "the response")
    conversation = settings.get("conversation")
    return Step(
        kind=kind,
        line=line,
        inputs=inputs,
        outputs=outputs,
        thread=conversation if type(conversation) is str else first_text(inside(conversation), "id"),
        response_id=first_text(answer, "id", "responseId", "response_id") or _streamed_id(response),
        previous_id=first_text(body, "previous_response_id") or first_text(answer, "previous_response_id"),
        suspects=found,
        about=Transcript(
            line=line,
            messages=[],
            instructions="\n".join(filter(None, [instructions_in(settings), *reader.instructions])),
            tools=tools_in(settings),
        ),
    )


def _history(given: Any, key: str | None, kind: StepKind) -> list[Any]:
    """A request's messages. A bare text is the user's, where the format allows that."""
    if type(given) is not list:
        return [{"role": "user", "content": given}] if type(given) is str else []
    if given and all(type(prompt) is list and prompt and type(prompt[0]) is dict for prompt in given):
        return [message for prompt in given for message in prompt]  # LangChain's batch of prompts
    if key == "contents" or kind is StepKind.RECAP:
        return [{"role": "user", "content": each} if type(each) is str else each for each in given]
    return given


def _answers_itself(record: Item) -> bool:
    """Whether a record holds a response beside the messages of its request."""
    return any(read(record) is not None for read in _REPLIES) or record.get("role") == "assistant"


def _events(response: Any) -> Any:
    """The events of a stream that was logged as it came over the wire. Any other response is kept."""
    if type(response) is not str or not _EVENT_STREAM.match(response):
        return response
    data = (line[5:].strip() for line in response.split("\n") if line.startswith("data:"))
    return [json_text.loads(each, "an event of the stream") for each in data if each != "[DONE]"]


def _streamed_id(response: Any) -> str | None:
    return first_text(inside(response[-1], "response"), "id") if type(response) is list and response else None


def reply_in(response: Any) -> list[Any] | None:
    """The messages of a model's answer, or None if this is not one in any known form."""
    if type(response) is str:
        return [{"role": "assistant", "content": response}]
    if type(response) is list and (streamed := from_chunks(response)) is not None:
        return streamed
    for read in _REPLIES:
        if (reply := read(response)) is not None:
            return reply
    if type(response) is list:  # Of messages, or of the whole responses that Gemini streams.
        return [item for each in response for item in (type(each) is dict and reply_in(each)) or [each]]
    if type(response) is not dict:
        return None
    if plain_message(response).get("role") in ("assistant", "ai", "model"):
        return [response]
    if "messages" not in response and inside(response, "message").get("role") == "assistant":
        return [response["message"]]  # As Ollama answers.
    return response["messages"] if type(response.get("messages")) is list else None


def instructions_in(settings: Item) -> str:
    """The system prompt that a request keeps apart from its messages."""
    given = first(settings, *_SYSTEM_KEYS)
    if given is None or type(given) is str:
        return given or ""
    blocks = listed(inside(given).get("parts", given))
    return "\n".join(
        fields.as_text(first(each, "text", "content") if type(each) is dict else each) for each in blocks
    )


def tools_in(settings: Item) -> dict[str, str]:
    """The tools that a request offers, with their descriptions."""
    offered = first(settings, "tools", "functions") or inside(settings, "toolConfig").get("tools")
    return dict(_described(decoded(offered))) if offered else {}


def _described(tools: Any) -> Iterator[tuple[str, str]]:
    for tool in map(inside, map(decoded, listed(tools))):
        if declared := first(tool, "functionDeclarations", "function_declarations"):
            yield from _described(declared)
        tool = inside(tool, "function") or inside(tool, "toolSpec") or inside(tool, "custom") or tool
        if name := first_text(tool, "name"):
            yield name, first_text(tool, "description", "doc") or ""


def stamped(messages: list[Message], time: Moment) -> list[Message]:
    """With this time, where they have none of their own."""
    return [replace(message, time=message.time or time) for message in messages] if time else messages
