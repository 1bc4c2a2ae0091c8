"""The steps that the spans of one trace record."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec.structs import replace

from tieout.errors import InputError
from tieout.transcripts import fields, steps
from tieout.transcripts.fields import decoded, inside
from tieout.transcripts.formats import FORMATS
from tieout.transcripts.formats.format import ModelExchange, Passage, SpanReading, ToolRun, TraceSpan, Unread
from tieout.transcripts.messages import MessageReader, plain_message
from tieout.transcripts.steps import Step, StepKind
from tieout.transcripts.suspects import Search, Suspect
from tieout.transcripts.types import Message, ToolResult, Transcript

_READERS = [each.span for each in FORMATS if each.span]
#: By these a span of no known convention still shows that a tool ran.
_TOOL_SPAN = re.compile(
    r"execute_tool|running tool:|tools/call|ai\.toolCall|tool[ .:_]call|.*\.tool$", re.IGNORECASE
)
_TOOL_KEY = re.compile(
    r"(?:^|[._])tool(?:[._]?call)?[._](?:name|id|args|arguments|input|result)$", re.IGNORECASE
)
_TOOLS_DATA = re.compile(r"input|output|arg(?:ument)?s|result|response|parameters", re.IGNORECASE)
_UNRECORDED = "a model's answer that was not recorded"
_UNMARKED = "a span that is not marked as a tool's"
_DEEPEST = 256


def read_trace(spans: Iterable[TraceSpan]) -> Iterator[Step]:
    """In the order of time. A span that names no conversation belongs to the first that the trace names."""
    trace = _Trace(sorted(_merged(spans), key=lambda span: (span.start, span.end)))
    thread = next((span.thread for span in trace.spans if span.thread), None)
    for number, span in enumerate(trace.spans):
        for step in trace.steps_of(number):
            step.thread, step.trace = trace.thread_of(number) or step.thread or thread, span.trace
            step.file = span.file
            yield step


def _merged(spans: Iterable[TraceSpan]) -> list[TraceSpan]:
    """Fragments are put together, and a span that was exported twice is kept once."""
    whole: list[TraceSpan] = []
    by_id: dict[str, TraceSpan] = {}
    for span in spans:
        known = by_id.get(span.id) if span.id else None
        if known and (known.is_fragment or span.is_fragment):
            _complete(known, span)
        elif not (known and known == replace(span, line=known.line, file=known.file)):
            whole.append(span)
            by_id[span.id] = span
    return whole


def _complete(span: TraceSpan, more: TraceSpan) -> None:
    for name in ("parent", "name", "start", "end", "thread", "error", "has_ended"):
        setattr(span, name, getattr(span, name) or getattr(more, name))
    for key, value in more.attributes.items():
        known = span.attributes.get(key)
        if type(known) is list and type(value) is list:
            known += value
        elif type(known) is dict and type(value) is dict:
            known |= value
        else:
            span.attributes[key] = value


class _Trace:
    def __init__(self, spans: list[TraceSpan]) -> None:
        self.spans = spans
        self._numbers = {span.id: number for number, span in enumerate(spans) if span.id}
        self._passages: dict[int, Passage] = {}
        self._steps = [self._read(number) for number in range(len(spans))]
        self._find_unmarked_tools()
        self._last = max(max(span.start, span.end) for span in spans)
        detailed = [
            n for n, step in enumerate(self._steps) if step.kind is StepKind.REQUEST and _has_messages(step)
        ]
        self._over_detail = {above for number in detailed for above in self.above(number)}
        #: Without the links between spans, any request may be one of those that an agent's span sums up.
        self._has_stray_detail = any(not self.above(number) for number in detailed)

    def _read(self, number: int) -> Step:
        step, reading = _read(self.spans[number])
        if isinstance(reading, Passage):
            self._passages[number] = reading
        return step

    def _find_unmarked_tools(self) -> None:
        """A span with no model or tool beneath it may be a tool's run that nothing marks as one.

        It is read as one if it is untyped and has a tool's name. Otherwise that is a guess, and is reported.
        """
        marked = [number for number, step in enumerate(self._steps) if step.kind is not StepKind.OTHER]
        enclosing = {above for number in marked for above in self.above(number)}
        runs = {
            n: self._steps[n].outputs[0].calls[0].name for n in marked if self._steps[n].kind is StepKind.TOOL
        }
        untraced = {name for step in self._steps for name in _tools_of(step)} - set(runs.values())
        for number, passage in self._passages.items():
            span, given = self.spans[number], fields.traced_arguments(passage.given)
            if number in enclosing or _holds_messages(given):
                continue
            outer = [runs[above] for above in self.above(number) if above in runs]
            if span.name in outer:
                continue
            is_open = passage.is_untyped and given is not None
            if is_open and span.name in untraced and inside(given).keys().isdisjoint(("args", "kwargs")):
                self._steps[number] = _read(span, ToolRun(span.name, None, given, passage.result))[0]
                runs[number] = span.name
            else:
                call, is_sure = fields.make_call(None, span.name or "?", given), is_open and not outer
                self._steps[number].suspects.append(Suspect(call, _UNMARKED, if_tool=not is_sure))

    def above(self, number: int) -> list[int]:
        """The spans that enclose one, the nearest first."""
        found: list[int] = []
        while len(found) < _DEEPEST:
            parent = self._numbers.get(self.spans[number].parent)
            if parent is None or parent == number:
                break
            found.append(parent)
            number = parent
        return found

    def thread_of(self, number: int) -> str | None:
        """An agent that runs inside a tool is part of that tool's conversation, whatever id it has itself."""
        chain = [number, *self.above(number)]
        tools = [at for at, each in enumerate(chain) if self._steps[each].kind is StepKind.TOOL]
        named = (self.spans[each].thread for each in chain[max(tools, default=0) :])
        return next(filter(None, named), None)

    def steps_of(self, number: int) -> list[Step]:
        step, above = self._steps[number], [self._steps[each] for each in self.above(number)]
        if step.kind is StepKind.TOOL:
            return [] if _is_traced_twice(step, above) else [step]
        if step.kind is StepKind.OTHER:
            return [step] if step.suspects or step.about.unread else []
        step = replace(step, inputs=_with_handovers(step.inputs, step, above))
        if step.kind is StepKind.RECAP:
            return self._agents_run(number, step)
        is_covered = number in self._over_detail or any(
            each.outputs and each.kind is not StepKind.TOOL for each in above
        )
        if not (step.outputs or step.about.unread or self.spans[number].error or is_covered):
            step.about = replace(step.about, unread=(_UNRECORDED,))
        return [step]

    def _agents_run(self, number: int, step: Step) -> list[Step]:
        if number in self._over_detail or self._has_stray_detail:
            place = _place(self.spans[number])
            made = [Suspect(call, place) for message in step.outputs for call in message.calls]
            unread = (*step.about.unread, *(what for message in step.outputs for what in message.unread))
            about = replace(step.about, unread=unread)
            return [
                replace(
                    step,
                    kind=StepKind.OTHER,
                    inputs=[],
                    outputs=[],
                    suspects=step.suspects + made,
                    about=about,
                )
            ]
        end = (self.spans[number].end or self._last) + 1  # Its answer comes after its tools have run.
        return [replace(step, kind=StepKind.REQUEST, outputs=[]), replace(step, inputs=[], start=end)]


def _place(span: TraceSpan) -> str:
    return f"the span {span.name[:60]!r}"


def _tools_of(step: Step) -> list[str]:
    calls = (call for message in (*step.inputs, *step.outputs) for call in message.calls)
    return [*step.about.tools, *(call.name for call in calls)]


def _holds_messages(given: Any) -> bool:
    """Such a span is a step of the agent, as a node of a graph is, or one that prepares a request."""
    values = [given, *inside(given).values()]
    items = (inside(item) for value in values for item in fields.listed(value)[:1])
    return any("role" in item or "additional_kwargs" in item for item in items)


def _has_messages(step: Step) -> bool:
    return bool(step.inputs or step.outputs)


def _is_traced_twice(step: Step, above: list[Step]) -> bool:
    """Two tracers, or a client and its server, each give one run of a tool a span, one inside the other."""
    outer = next((each for each in above if each.kind is not StepKind.OTHER), None)
    if outer is None or outer.kind is not StepKind.TOOL:
        return False
    ours, theirs = step.outputs[0].calls[0], outer.outputs[0].calls[0]
    return ours.name == theirs.name and (
        ours.args_missing or (ours.args == theirs.args and not theirs.args_missing)
    )


def _with_handovers(inputs: list[Message], step: Step, above: list[Step]) -> list[Message]:
    """Inside a tool, or inside an agent that another started, a user's message is the outer agent's text."""
    agents = [each for each in (step, *above) if each.kind is StepKind.RECAP and each.inputs]
    in_tool = any(each.kind is StepKind.TOOL for each in above)
    if not in_tool and len(agents) < 2:
        return inputs
    spoken = set() if in_tool else {message.text for message in agents[-1].inputs}
    return [
        replace(message, handed_over=True)
        if message.role == "user" and message.text not in spoken
        else message
        for message in inputs
    ]


def _read(span: TraceSpan, reading: SpanReading | None = None) -> tuple[Step, SpanReading | None]:
    place = _place(span)
    step = Step(kind=StepKind.OTHER, line=span.line, about=Transcript(line=span.line, messages=[]))
    try:
        readings = (found for read in _READERS if (found := read(span)) is not None)
        reading = reading or next(readings, None) or _guess(span)
        if isinstance(reading, ToolRun):
            step = _tool_step(reading, span)
        elif isinstance(reading, ModelExchange):
            step = _model_step(reading, span)
        elif isinstance(reading, Unread):
            step.about = replace(step.about, unread=(reading.what,))
        step.suspects += _left_over(span, reading, place)
    except (InputError, ValueError) as error:
        step.about = replace(step.about, unread=(f"{place}, which cannot be read ({error})",))
    time = str(span.start) if span.start else None
    step.start, step.inputs, step.outputs = (
        span.start,
        steps.stamped(step.inputs, time),
        steps.stamped(step.outputs, time),
    )
    step.suspects = list({repr(suspect.call): suspect for suspect in step.suspects}.values())
    return step, reading


def _left_over(span: TraceSpan, reading: SpanReading, place: str) -> list[Suspect]:
    """What looks like a call in the attributes that the span's reader left."""
    is_tool = isinstance(reading, ToolRun)
    left = {
        key: decoded(value)
        for key, value in span.attributes.items()
        if not (is_tool and _TOOLS_DATA.search(key))
    }
    found = Search().within(fields.unflattened(left), place)
    if isinstance(reading, ToolRun):  # Its own attributes spell its call once more.
        return [each for each in found if each.call.name != reading.name and each.call.has_arguments]
    return found


def _guess(span: TraceSpan) -> SpanReading:
    if _TOOL_SPAN.match(span.name) or any(map(_TOOL_KEY.search, span.attributes)):
        return Unread(f"{_place(span)}, which seems to be a tool's")
    return Passage()


def _tool_step(run: ToolRun, span: TraceSpan) -> Step:
    result = _result(run.result, span)
    call_id = run.call_id or (result.call_id if result else "")
    call = fields.make_call(call_id, run.name, fields.traced_arguments(run.arguments))
    outputs = [Message("assistant", calls=(call,))]
    if result:
        outputs.append(Message("tool", results=(replace(result, call_id=call.id, name=call.name),)))
    tools = {call.name: run.description} if type(run.description) is str else {}
    about = Transcript(line=span.line, messages=[], tools=tools)
    return Step(kind=StepKind.TOOL, line=span.line, outputs=outputs, about=about)


def _result(output: Any, span: TraceSpan) -> ToolResult | None:
    if span.error:
        return ToolResult(
            "", "", "\n".join(filter(None, (fields.as_text(output), span.error))), is_error=True
        )
    body = inside(decoded(output))
    message = plain_message(inside(body, "output") or body)
    if "tool_call_id" in message and "tool" in (message.get("role"), message.get("type")):  # LangChain's
        return MessageReader().read_one(message).results[0]
    return None if output is None and not span.has_ended else ToolResult("", "", fields.as_text(output))


def _model_step(exchange: ModelExchange, span: TraceSpan) -> Step:
    requests, responses = (
        [decoded(each) for each in side if each] for side in (exchange.requests, exchange.responses)
    )
    request = next(filter(_is_request, requests), None)
    response = next((each for each in responses if not steps.is_cut_off(each) and steps.reply_in(each)), None)
    kind = StepKind.RECAP if exchange.sums_up else StepKind.REQUEST
    step = steps.read_exchange(request, response, span.line, kind)
    others = [each for each in (*requests, *responses) if each is not request and each is not response]
    step.suspects += Search().within([*others, exchange.settings], _place(span))
    step.response_id = step.response_id or exchange.response_id
    step.previous_id = step.previous_id or fields.first_text(exchange.settings, "previous_response_id")
    step.about = replace(
        step.about,
        instructions=step.about.instructions or steps.instructions_in(exchange.settings),
        tools=steps.tools_in(exchange.settings) | step.about.tools,
    )
    lacking = [*(requests if request is None else ()), *(responses if response is None else ())]
    if any(map(steps.is_cut_off, lacking)):
        step.about = replace(step.about, unread=(f"{_place(span)}, whose messages are cut off",))
    return step


def _is_request(copy: Any) -> bool:
    return bool(steps.message_key(copy)) if type(copy) is dict else not steps.is_cut_off(copy)
