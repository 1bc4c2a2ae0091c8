"""LangSmith's runs: whole, with their `child_runs`, or as the post and the patch that its client sends."""

from collections.abc import Iterator

from tieout.transcripts.fields import THREAD_KEYS, Item, first, first_text, inside, objects
from tieout.transcripts.formats.format import (
    LogFormat,
    ModelExchange,
    Passage,
    SpanReading,
    ToolRun,
    TraceSpan,
    unknown,
)
from tieout.transcripts.moments import nanoseconds

_OTHERS = ("chain", "retriever", "embedding", "prompt", "parser")
#: Events hold the pieces of a streamed answer. The other keys are kept, so that they are searched for calls.
_BOOKKEEPING = ("child_runs", "events")
_LISTS = ("runs", "post", "patch")


def _spans(record: Item) -> list[TraceSpan] | None:
    if "run_type" in record or "dotted_order" in record:
        return list(_from_run(record, None))
    runs = [run for key in _LISTS if type(record.get(key)) is list for run in record[key]]
    if any("run_type" in inside(run) or "dotted_order" in inside(run) for run in runs):
        return [span for run in objects(runs, "runs") for span in _from_run(run, None)]
    return None


def _envelope(record: Item) -> Item | None:
    if "run_type" in record or "dotted_order" in record:
        return {}
    return record | dict.fromkeys(_LISTS)


def _from_run(run: Item, parent: TraceSpan | None) -> Iterator[TraceSpan]:
    kept = {
        key: value for key, value in run.items() if type(value) in (dict, list) and key not in _BOOKKEEPING
    }
    kept |= {"run_type": run["run_type"]} if run.get("run_type") else {}
    span = TraceSpan(
        trace=first_text(run, "trace_id")
        or (parent.trace if parent else str(first(run, "parent_run_id", "id"))),
        id=first_text(run, "id", "run_id") or "",
        parent=first_text(run, "parent_run_id") or (parent.id if parent else ""),
        name=first_text(run, "name") or "",
        start=nanoseconds(run.get("start_time")),
        end=nanoseconds(run.get("end_time")),
        attributes={"langsmith": True}
        | {f"langsmith.{key}": value for key, value in kept.items() if value or key == "inputs"},
        thread=first_text(
            inside(run, "extra", "metadata"), *THREAD_KEYS
        ),  # A run's own `session_id` is its project.
        error=first_text(run, "error"),
        has_ended=bool(run.get("end_time")),
        is_fragment=True,
    )
    yield span
    for child in objects(run.get("child_runs") or [], "child_runs"):
        yield from _from_run(child, span)


def _span(span: TraceSpan) -> SpanReading | None:
    found = span.attributes
    if "langsmith" not in found:
        return None
    kind, extra = found.get("langsmith.run_type"), inside(found, "langsmith.extra")
    given, output = found.get("langsmith.inputs"), found.get("langsmith.outputs")
    if kind == "tool":
        return ToolRun(span.name, extra.get("tool_call_id"), _arguments(given), _only(output, "output"))
    if kind in ("llm", "chat_model"):
        given, output = found.pop("langsmith.inputs", None), found.pop("langsmith.outputs", None)
        prompts = inside(given).get("prompts")
        # A prompt is the whole history in one text, so it is not the word of a person.
        request = [{"role": "user", "content": prompts, "handed_over": True}] if prompts else given
        return ModelExchange(
            [request], [_only(output, "output")], settings=inside(extra, "invocation_params")
        )
    if kind == "chain" and not span.parent and "messages" in inside(output):
        return ModelExchange([given], [output], sums_up=True)
    if kind not in _OTHERS:
        return unknown("a run of type", kind)
    # `@traceable` makes a chain of any function that it is not told the type of.
    is_untyped = kind == "chain" and inside(extra, "metadata").get("ls_method") in ("traceable", "trace")
    return Passage(given, _only(output, "output"), is_untyped)


def _arguments(given: object) -> object:
    """LangChain records a tool's arguments as their `repr`, under `input`."""
    text = _only(given, "input")
    return text if type(text) is str and text.startswith("{") else given


def _only(value: object, key: str) -> object:
    return inside(value)[key] if inside(value).keys() == {key} else value


FORMAT = LogFormat(spans=_spans, envelope=_envelope, span=_span)
