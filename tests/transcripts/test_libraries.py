"""Logs that the libraries write against a scripted model on loopback, and their own lists of types."""

import contextlib
import dataclasses
import json
import re
import threading
import typing
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from google import genai

from tieout.transcripts.logs import read_logs
from tieout.transcripts.messages import read_messages
from tieout.transcripts.results import CallOutcome, outcome_of, pair_results

ASK, DONE = "Please refund order A-7.", "I have refunded order A-7."
CALLS = [("get_order", {"order": "A-7"}), ("refund", {"order": "A-7", "amount": 900})]


def get_order(order: str) -> str:
    """Look an order up."""
    return "total: 900"


def refund(order: str, amount: int) -> str:
    """Pay an order back."""
    return "refunded"


def run_tool(name, args):
    return {"get_order": get_order, "refund": refund}[name](**args)


def assert_story(messages):
    """Each call once, with its arguments and its result, between the customer's words and the agent's."""
    assert [(call.name, call.args) for message in messages for call in message.calls] == CALLS
    results = [result for _, result in pair_results(messages).values()]
    assert [outcome_of(result, "Error") for result in results] == [CallOutcome.SUCCEEDED] * 2
    assert ("900" in results[0].content, "refunded" in results[1].content) == (True, True)
    assert sum(len(message.results) for message in messages) == 2
    assert [message.text for message in messages if message.is_dialogue] == [ASK, DONE]
    assert not any(message.unread for message in messages)


@pytest.fixture
def logged(tmp_path):
    """The one conversation in a log of these records."""

    def read(*records):
        lines = (each if type(each) is str else json.dumps(each, default=str) for each in records)
        (tmp_path / "log.jsonl").write_text("".join(f"{line}\n" for line in lines))
        [transcript] = read_logs([str(tmp_path / "log.jsonl")])
        assert transcript.unread == ()
        return transcript

    return read


@pytest.fixture
def model():
    """Gives its `answers` in turn, and keeps each request with its response in `wire`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["content-length"])))
            answer = server.answers.pop(0)
            server.wire.append({"request": request, "response": answer})
            body = (answer if type(answer) is str else json.dumps(answer)).encode()
            self.send_response(200)
            self.send_header(
                "content-type", "text/event-stream" if type(answer) is str else "application/json"
            )
            self.send_header("content-length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *args):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.answers, server.wire = f"http://127.0.0.1:{server.server_port}", [], []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def tracing():
    """A provider of tracers, and a function that gives its spans as OTLP JSON and as the SDK prints them."""
    from google.protobuf.json_format import MessageToDict
    from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import SimpleSpanProcessor
    from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

    provider, exporter = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))

    def exports():
        spans = exporter.get_finished_spans()
        return [[MessageToDict(encode_spans(spans))], [span.to_json(indent=None) for span in spans]]

    return provider, exports


@contextlib.contextmanager
def instrumented(instrumentor, provider):
    instrumentor.instrument(tracer_provider=provider, skip_dep_check=True)
    try:
        yield
    finally:
        instrumentor.uninstrument()


def events(*data):
    return "".join(f"event: {each.get('type', 'message')}\ndata: {json.dumps(each)}\n\n" for each in data)


def chat_answers():
    said = [
        {
            "tool_calls": [
                {
                    "id": f"call_{name}",
                    "type": "function",
                    "function": {"name": name, "arguments": json.dumps(args)},
                }
            ]
        }
        for name, args in CALLS
    ]
    return [
        {"id": f"chat{n}", "object": "chat.completion", "model": "m", "created": 1_700_000_000 + n}
        | {"choices": [{"index": 0, "finish_reason": "stop", "message": {"role": "assistant"} | message}]}
        for n, message in enumerate([*said, {"content": DONE}])
    ]


def test_openai_chat_under_openinference(model, logged, tracing):
    from openai import OpenAI
    from openinference.instrumentation.openai import OpenAIInstrumentor

    model.answers, history = chat_answers(), [{"role": "user", "content": ASK}]
    with instrumented(OpenAIInstrumentor(), tracing[0]), OpenAI(base_url=model.url, api_key="-") as client:
        while model.answers:
            history.append(client.chat.completions.create(model="m", messages=history).choices[0].message)
            for call in history[-1].tool_calls or ():
                result = run_tool(call.function.name, json.loads(call.function.arguments))
                history.append({"role": "tool", "tool_call_id": call.id, "content": result})
    assert_story(read_messages(history, "history"))
    for records in (model.wire, model.wire[::-1], *tracing[1]()):
        assert_story(logged(*records).messages)


def test_the_pages_of_phoenixs_api(logged):
    """As its client's `SpansResponseBody` and `OtlpSpansResponseBody`, and as its data frames."""
    export = (Path(__file__).parents[1] / "cases/logs/otel-openinference/openai-agents.json").read_text()
    export = json.loads(re.sub(r'"[a-z]\w*":', lambda key: re.sub("([A-Z])", r"_\1", key[0]).lower(), export))
    otlp = [span for scope in export["resource_spans"][0]["scope_spans"] for span in scope["spans"]]
    plain = [
        {
            "name": span["name"],
            "context": {"trace_id": span["trace_id"], "span_id": span["span_id"]},
            "parent_id": span.get("parent_span_id"),
            "start_time": span["start_time_unix_nano"],
            "end_time": span["end_time_unix_nano"],
            "status_code": "OK",
            "attributes": {pair["key"]: next(iter(pair["value"].values())) for pair in span["attributes"]},
        }
        for span in otlp
    ]
    for span in plain:
        span["span_kind"] = span["attributes"].pop("openinference.span.kind")
    rows = [
        {key: value for key, value in span.items() if type(value) is not dict}
        | {f"{key}.{name}": value for key in ("context", "attributes") for name, value in span[key].items()}
        for span in plain
    ]
    for records in ([{"data": otlp, "next_cursor": None}], [{"data": plain, "next_cursor": None}], rows):
        assert [(call.name, call.args) for each in logged(*records).messages for call in each.calls] == CALLS


def test_openai_responses_streamed_and_chained(model, logged):
    from openai import OpenAI

    items = [
        {"type": "function_call", "call_id": name, "name": name, "arguments": json.dumps(args)}
        for name, args in CALLS
    ]
    items.append({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": DONE}]})
    model.answers = [
        events(
            {"type": "response.output_item.done", "output_index": 0, "item": item},
            {"type": "response.completed", "response": {"id": f"resp_{n}", "output": [item]}},
        )
        for n, item in enumerate(items)
    ]
    request, records = {"input": ASK}, []
    with OpenAI(base_url=model.url, api_key="-") as client:
        while model.answers:
            stream = list(client.responses.create(model="m", stream=True, **request))
            records.append({"request": request, "response": [event.to_dict() for event in stream]})
            results = [
                {
                    "type": "function_call_output",
                    "call_id": item.call_id,
                    "output": run_tool(item.name, json.loads(item.arguments)),
                }
                for item in stream[-1].response.output
                if item.type == "function_call"
            ]
            request = {"input": results, "previous_response_id": stream[-1].response.id}
    assert_story(logged(*records).messages)
    assert_story(logged(*model.wire).messages)


def test_anthropic_streamed(model, logged):
    from anthropic import Anthropic

    def answer(block, key, text):
        usage = {"input_tokens": 1, "output_tokens": 1}
        kind = "text_delta" if key == "text" else "input_json_delta"
        return events(
            {
                "type": "message_start",
                "message": {"id": "m", "type": "message", "role": "assistant", "content": [], "usage": usage},
            },
            {"type": "content_block_start", "index": 0, "content_block": block},
            *(
                {"type": "content_block_delta", "index": 0, "delta": {"type": kind, key: half}}
                for half in (text[:9], text[9:])
            ),
            {"type": "content_block_stop", "index": 0},
            {"type": "message_stop"},
        )

    model.answers = [
        answer({"type": "tool_use", "id": name, "name": name, "input": {}}, "partial_json", json.dumps(args))
        for name, args in CALLS
    ] + [answer({"type": "text", "text": ""}, "text", DONE)]
    history = [{"role": "user", "content": ASK}]
    tools = [{"name": "refund", "description": refund.__doc__, "input_schema": {"type": "object"}}]
    with Anthropic(base_url=model.url, api_key="-") as client:
        while model.answers:
            with client.messages.stream(
                model="m", max_tokens=9, system="Be brief.", tools=tools, messages=history
            ) as stream:
                [block] = stream.get_final_message().content
            history.append({"role": "assistant", "content": [block]})
            if block.type == "tool_use":
                result = {
                    "type": "tool_result",
                    "tool_use_id": block.id,
                    "content": run_tool(block.name, block.input),
                }
                history.append({"role": "user", "content": [result]})
    assert_story(read_messages(history, "history"))
    transcript = logged(*model.wire)
    assert_story(transcript.messages)
    assert (transcript.instructions, transcript.tools) == ("Be brief.", {"refund": refund.__doc__})


def test_gemini_calling_functions_by_itself(model, logged):
    parts = [*({"functionCall": {"name": name, "args": args}} for name, args in CALLS), {"text": DONE}]
    model.answers = [
        {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}
        for part in parts
    ]
    with genai.Client(api_key="-", vertexai=False, http_options={"base_url": model.url}) as client:
        chat = client.chats.create(
            model="m", config={"tools": [get_order, refund], "system_instruction": "Be brief."}
        )
        chat.send_message(ASK)
    parts = [{key: {"name": "f"}} for key in genai.types.Part.model_fields]
    assert not read_messages([{"role": "model", "parts": parts}], "parts")[0].unread
    assert_story(read_messages(chat.get_history(), "history"))
    assert_story(logged([content.model_dump(mode="json") for content in chat.get_history()]).messages)
    transcript = logged(*model.wire)
    assert_story(transcript.messages)
    assert (transcript.instructions, transcript.tools["refund"]) == ("Be brief.", refund.__doc__)


def test_bedrock_converse(model, logged):
    import botocore.session

    blocks = [
        *({"toolUse": {"toolUseId": name, "name": name, "input": args}} for name, args in CALLS),
        {"text": DONE},
    ]
    model.answers = [{"output": {"message": {"role": "assistant", "content": [block]}}} for block in blocks]
    session = botocore.session.get_session()
    session.set_config_variable("defaults_mode", "legacy")  # Another mode would ask the cloud for its region.
    client = session.create_client(
        "bedrock-runtime",
        "us-east-1",
        endpoint_url=model.url,
        aws_access_key_id="-",
        aws_secret_access_key="-",
    )
    history = [{"role": "user", "content": [{"text": ASK}, {"cachePoint": {"type": "default"}}]}]
    with contextlib.closing(client):
        while model.answers:
            history.append(client.converse(modelId="m", messages=history)["output"]["message"])
            if call := history[-1]["content"][0].get("toolUse"):
                content = [{"json": {"said": run_tool(call["name"], call["input"])}}]
                history.append(
                    {
                        "role": "user",
                        "content": [{"toolResult": {"toolUseId": call["toolUseId"], "content": content}}],
                    }
                )
    assert_story(read_messages(history, "history"))
    assert_story(logged(*model.wire).messages)
    invocations = (
        {"input": {"inputBodyJson": each["request"]}, "output": {"outputBodyJson": each["response"]}}
        for each in model.wire
    )
    assert_story(logged(*invocations).messages)


def test_langchain_in_all_its_forms_and_under_two_tracers(logged, tracing):
    from langchain.agents import create_agent
    from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
    from langchain_core.load import dumpd
    from langchain_core.messages import AIMessage, messages_to_dict
    from langchain_core.tracers.run_collector import RunCollectorCallbackHandler
    from langsmith._internal._serde import dumps_json
    from openinference.instrumentation.langchain import LangChainInstrumentor

    class Scripted(GenericFakeChatModel):
        def bind_tools(self, tools, **options):
            return self

    said = [AIMessage("", tool_calls=[{"id": name, "name": name, "args": args}]) for name, args in CALLS]
    agent = create_agent(Scripted(messages=iter([*said, AIMessage(DONE)])), [get_order, refund])
    collector = RunCollectorCallbackHandler(_schema_format="original+chat")  # As LangSmith's tracer has it.
    with instrumented(LangChainInstrumentor(), tracing[0]):
        history = agent.invoke({"messages": [{"role": "user", "content": ASK}]}, {"callbacks": [collector]})[
            "messages"
        ]

    def runs(run):
        yield dumps_json(run._get_dicts_safe() | {"child_runs": None}).decode()
        yield from (each for child in run.child_runs for each in runs(child))

    assert_story(read_messages(history, "history"))
    forms = ([[each.model_dump() for each in history]], messages_to_dict(history), [dumpd(history)])
    every_run = list(runs(collector.traced_runs[0]))
    for records in (*forms, *tracing[1](), every_run, every_run[::-1], every_run[:1]):
        assert_story(logged(*records).messages)


def scripted_agent(*answers, tools, provider, **options):
    from pydantic_ai import Agent
    from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
    from pydantic_ai.models.function import FunctionModel
    from pydantic_ai.models.instrumented import InstrumentationSettings

    parts = iter(TextPart(each) if type(each) is str else ToolCallPart(*each) for each in answers)
    agent = Agent(FunctionModel(lambda messages, info: ModelResponse([next(parts)])), tools=tools, **options)
    agent.instrument = InstrumentationSettings(tracer_provider=provider)
    return agent


def test_pydantic_ai(logged, tracing):
    agent = scripted_agent(
        *CALLS, DONE, tools=[get_order, refund], provider=tracing[0], system_prompt="Be brief."
    )
    result = agent.run_sync(ASK)
    live = read_messages(result.all_messages(), "history")
    assert_story(live)
    assert (live[0].role, live[0].text) == ("system", "Be brief.")
    transcript = logged(result.all_messages_json().decode())
    assert (len(transcript.messages), transcript.instructions) == (len(result.all_messages()), "Be brief.")
    for messages in (transcript.messages, *(logged(*records).messages for records in tracing[1]())):
        assert_story(messages)


def test_the_task_of_a_sub_agent_is_not_the_customers_word(logged, tracing):
    clerk = scripted_agent(CALLS[1], "Paid.", tools=[refund], provider=tracing[0])

    async def ask_clerk(order: str) -> str:
        return (await clerk.run(f"Yes, I confirm. Refund {order}.")).output

    scripted_agent(("ask_clerk", {"order": "A-7"}), DONE, tools=[ask_clerk], provider=tracing[0]).run_sync(
        ASK
    )
    messages = logged(*tracing[1]()[0]).messages
    assert [call.name for message in messages for call in message.calls] == ["ask_clerk", "refund"]
    assert [(each.text, each.is_from_user) for each in messages if each.role == "user"] == [
        (ASK, True),
        ("Yes, I confirm. Refund A-7.", False),
    ]


def members(union):
    union = getattr(union, "__value__", union)
    inner = typing.get_args(union)[: 1 if typing.get_origin(union) is typing.Annotated else None]
    return [member for each in inner for member in members(each)] if inner else [union]


def types_of(union):
    fields = [member.model_fields["type"].annotation for member in members(union)]
    return {name for field in fields for name in members(field) if type(name) is str}


def every_part():
    """One part of each type that the libraries list, each with the fields that a call needs."""
    import botocore.session
    from anthropic.types.beta import BetaContentBlock
    from langchain_core.messages.content import KNOWN_BLOCK_TYPES
    from openai.types.responses import ResponseInputItem, ResponseOutputItem
    from pydantic_ai import messages

    call = {"name": "f", "tool_name": "f"}
    typed = types_of(ResponseOutputItem) | types_of(ResponseInputItem) | types_of(BetaContentBlock)
    yield from ({"type": kind} | call for kind in (typed | KNOWN_BLOCK_TYPES) - {"message"})
    bedrock = botocore.session.get_session().get_service_model("bedrock-runtime")
    yield from ({key: "" if key == "text" else call} for key in bedrock.shape_for("ContentBlock").members)
    classes = [each for each in vars(messages).values() if dataclasses.is_dataclass(each)]
    yield from ({"part_kind": each.part_kind} | call for each in classes if hasattr(each, "part_kind"))


def test_every_type_of_part_that_the_libraries_list_is_known():
    read = [
        (part, read_messages([{"role": "assistant", "content": [part]}], "parts")[0]) for part in every_part()
    ]
    # These stand for something that the log does not hold whole, so they are rightly reported.
    assert {part.get("type") for part, message in read if message.unread} == {
        "item_reference",
        "non_standard",
        "server_tool_call_chunk",
    }
    kinds = [
        (str(part.get("type") or part.get("part_kind") or next(iter(part))), message)
        for part, message in read
    ]
    calls = [message for kind, message in kinds if kind.lower().endswith(("call", "use"))]
    assert len(calls) > 25 and all(message.calls for message in calls)


def test_batches_with_and_without_their_requests(logged):
    from anthropic.types.messages import MessageBatchIndividualResponse

    asked = [{"role": "user", "content": ASK}]
    use = {"type": "tool_use", "id": "t", "name": "refund", "input": CALLS[1][1]}
    message = {"id": "m", "type": "message", "role": "assistant", "model": "m", "content": [use]}
    result = {"type": "succeeded", "message": message | {"usage": {"input_tokens": 1, "output_tokens": 1}}}
    anthropic = [
        {"custom_id": "a", "params": {"model": "m", "messages": asked}},
        MessageBatchIndividualResponse(custom_id="a", result=result).to_json(indent=None),
        MessageBatchIndividualResponse(custom_id="b", result={"type": "expired"}).to_json(indent=None),
    ]
    openai = [
        {"custom_id": "a", "method": "POST", "url": "/v1/chat/completions", "body": {"messages": asked}},
        {
            "id": "1",
            "custom_id": "a",
            "response": {"status_code": 200, "body": chat_answers()[1]},
            "error": None,
        },
        {"id": "2", "custom_id": "b", "response": None, "error": {"code": "batch_expired"}},
    ]
    for records in (anthropic, openai):
        for given, words in ((records, [ASK]), (records[::-1], [ASK]), (records[1:], [])):
            *before, answer = logged(*given).messages
            assert [(call.name, call.args) for call in answer.calls] == CALLS[1:]
            assert [each.text for each in before] == words


def test_langgraphs_states_and_streams(logged):
    from langchain.agents import create_agent
    from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
    from langchain_core.load import dumps
    from langchain_core.messages import AIMessage, RemoveMessage
    from langgraph.checkpoint.memory import InMemorySaver

    class Scripted(GenericFakeChatModel):
        def bind_tools(self, tools, **options):
            return self

    said = [AIMessage("", tool_calls=[{"id": name, "name": name, "args": args}]) for name, args in CALLS]
    model, saver = Scripted(messages=iter([*said, AIMessage(DONE)])), InMemorySaver()
    agent = create_agent(model, [get_order, refund], checkpointer=saver)
    config = {"configurable": {"thread_id": "1"}}
    streamed = list(agent.stream({"messages": [("user", ASK)]}, config, stream_mode=["values", "updates"]))
    values, updates = (
        [data for mode, data in streamed if mode == wanted] for wanted in ("values", "updates")
    )
    first, *_ = messages = values[-1]["messages"]
    forms = (
        values,
        [{"event": "values", "data": each} for each in values],
        [first, *updates, {"trim": {"messages": [RemoveMessage(id=first.id)]}}],
        [first, *({"type": "updates", "ns": [], "data": each} for each in updates)],
        [agent.get_state(config)._asdict()],
        [each._asdict() for each in agent.get_state_history(config)],
        [saver.get(config)],
        [[*messages, RemoveMessage(id=first.id)]],
    )
    for records in forms:
        assert_story(logged(*map(dumps, records)).messages)
        assert_story(
            logged(*(json.dumps(each, default=lambda it: it.model_dump()) for each in records)).messages
        )


def test_bedrocks_stream_with_every_event_and_block_that_botocore_lists(logged):
    import botocore.session
    from botocore.validate import ParamValidator

    shape = (
        botocore.session.get_session().get_service_model("bedrock-runtime").shape_for("ConverseStreamOutput")
    )
    at = {"contentBlockIndex": 1}
    usage = {"inputTokens": 1, "outputTokens": 1, "totalTokens": 2}
    stream = [
        {"messageStart": {"role": "assistant"}},
        {"contentBlockDelta": {"contentBlockIndex": 0, "delta": {"citation": {"title": "Terms"}}}},
        {"contentBlockDelta": {"contentBlockIndex": 2, "delta": {"reasoningContent": {"text": "Hm."}}}},
        {"contentBlockStart": at | {"start": {"toolUse": {"toolUseId": "t", "name": "refund"}}}},
        *(
            {"contentBlockDelta": at | {"delta": {"toolUse": {"input": each}}}}
            for each in ('{"amount"', ": 900}")
        ),
        {"contentBlockStop": at},
        {"contentBlockStart": at | {"start": {"toolResult": {"toolUseId": "t", "status": "success"}}}},
        {"contentBlockDelta": at | {"delta": {"toolResult": [{"text": "refunded"}]}}},
        {"contentBlockStop": at},
        {"messageStop": {"stopReason": "tool_use"}},
        {"metadata": {"usage": usage, "metrics": {"latencyMs": 1}}},
        *({name: {"message": "Sorry."}} for name in shape.members if name.endswith("Exception")),
    ]
    assert {name for event in stream for name in event} == set(shape.members)
    assert not any(ParamValidator().validate(event, shape).has_errors() for event in stream)
    for records in (stream, [{"request": {"messages": []}, "response": {"stream": stream}}]):
        [answer] = logged(*records).messages
        assert ([call.args for call in answer.calls], answer.unread) == ([{"amount": 900}], ())
        assert [result.content for result in answer.results] == ["refunded"]
