"""Proxies and loggers bend the formats. No call is lost by that, and a sound log still passes."""

import json

import pytest

import tieout
from support.policies import answered, made, write_policy
from tieout.transcripts.logs import read_logs

CAP = 'budget = [{ id = "cap", tools = ["refund"], sum = "amount", limit = 100 }]'
CUT = '[{"role": "assistant", "parts": [{"type": "text", "content": "One mom'
USER = {"role": "user", "content": "Refund it."}


def says(content, **more):
    return {"role": "assistant", "content": content, **more}


def answer(response):
    return {"request": {"messages": [USER]}, "response": response}


def deltas(*calls):
    return [{"choices": [{"index": 0, "delta": {"tool_calls": [call]}}]} for call in calls]


def function(name, arguments, **more):
    return {"function": {"name": name, "arguments": arguments}, **more}


def started(block):
    return {"type": "content_block_start", "index": 0, "content_block": block}


def done(item, **more):
    return {"type": "response.output_item.done", "item": item, **more}


def span(attributes):
    pairs = [{"key": key, "value": {"stringValue": value}} for key, value in attributes.items()]
    return {"resourceSpans": [{"scopeSpans": [{"spans": [{"traceId": "t", "attributes": pairs}]}]}]}


OFFER = {"messages": [USER], "tools": [{"name": "refund", "input_schema": {"type": "object"}}]}


def observed(*observations):
    return {
        "id": "t",
        "observations": [
            {
                "type": kind,
                "name": name,
                "input": given,
                "output": "Ok.",
                "startTime": f"2025-01-01T00:00:0{n}Z",
            }
            for n, (kind, name, given) in enumerate(observations)
        ],
    }


def readable(amount):
    args = {"amount": amount}
    text = json.dumps(args)
    use = {"type": "tool_use", "id": "t", "name": "refund", "input": args}
    item = {"type": "function_call", "call_id": "c", "name": "refund", "arguments": text}
    words, events = says("Done.", type="message"), f"data: {json.dumps(started(use))}\n\n"
    invoked = {"state": "result", "toolCallId": "1", "toolName": "refund", "args": args, "result": "ok"}
    return {
        "both lists of calls": [USER, made("look", {}) | {"function_call": {"name": "refund", "args": args}}],
        "invocations beside parts": [USER, says("", parts=["Done."], toolInvocations=[invoked])],
        "a whole copy beside one that is cut off": span(
            {"gen_ai.output.messages": CUT, "gen_ai.completion": json.dumps([made("refund", args)])}
        ),
        "messages beside conversations": {"conversations": [[USER, words]], "messages": [USER, says([use])]},
        "a plain span with a tool's name": observed(("GENERATION", "m", OFFER), ("SPAN", "refund", args)),
        "a bare message": answer({"message": made("refund", args), "done": True}),
        "events after a comment": answer(f": processing\n\n{events}"),
        "events with ids": answer(f"id: 1\n{events}"),
        "a name in pieces": answer(deltas(function("ref", "", id="c"), function("und", text))),
        "a repeated name": answer(deltas(function("refund", text[:4], id="c"), function("refund", text[4:]))),
        "calls without ids": answer(deltas(function("refund", text, id=""), function("look", "", id=""))),
        "objects without ids": answer(deltas(function("refund", args), function("refund", {"amount": 1}))),
        "blocks in the first event": answer([{"type": "message_start", "message": says([use])}]),
        "an index used twice": answer([started(use), started({"type": "text", "text": "Done."})]),
        "items without an index": answer([done(item), done(words)]),
        "a last event that omits a call": answer(
            [done(item, output_index=0), {"type": "response.completed", "response": {"output": [words]}}]
        ),
        "a realtime response": answer([{"type": "response.done", "response": {"output": [item]}}]),
        "Bedrock without an index": answer(
            [
                {"contentBlockDelta": {"delta": {"text": "One moment."}}},
                {"contentBlockStart": {"start": {"toolUse": {"toolUseId": "t", "name": "refund"}}}},
                {"contentBlockDelta": {"delta": {"toolUse": {"input": text}}}},
            ]
        ),
    }


BIG = {"amount": 900}
USE = {"type": "tool_use", "id": "t", "input": BIG, "name": "refund"}
UNREADABLE = {
    "blocks as JSON text": [USER, says(json.dumps([USE]))],
    "blocks as Python prints them": [USER, says(str([USE]))],
    "Bedrock's blocks as text": [USER, says(json.dumps([{"toolUse": {"input": BIG, "name": "refund"}}]))],
    "a call that only LangChain's additional_kwargs has": [
        USER,
        {
            "type": "ai",
            "content": "",
            "tool_calls": [{"id": "a", "name": "look", "args": {}}],
            "additional_kwargs": {"tool_calls": [function("refund", json.dumps(BIG), id="b")]},
        },
    ],
    "a call with a description": [
        USER,
        says("Ok.", steps=[{"name": "refund", "description": "Pay back.", "arguments": BIG}]),
    ],
    "a call under context": {"messages": [USER, says("Ok.")], "context": {"done": [USE]}},
    "a call under info": {"messages": [USER, says("Ok.")], "info": {"done": [USE]}},
    "a call in a data part": [USER, says(None, parts=[{"type": "data-step", "data": USE}, "Ok."])],
    "a call on a text part": [USER, says([{"type": "text", "text": "Ok.", "then": USE}])],
    "a call on a result": [USER, made("look", {}), answered() | {"next": USE}],
    "described parameters that are values": [
        USER,
        says("Ok.", steps=[{"name": "refund", "description": "Pay back.", "parameters": BIG}]),
    ],
    "a call beside conversations": {"conversations": [[USER, says("Ok.")]], "also": USE},
    **{
        f"LangChain's {key} beside other calls": [
            USER,
            {
                "type": "ai",
                "content": "",
                "tool_calls": [{"id": "a", "name": "look", "args": {}}],
                "additional_kwargs": {key: value},
            },
        ]
        for key, value in (
            ("function_call", {"name": "refund", "arguments": json.dumps(BIG)}),
            ("tool_calls", [function("refund", json.dumps(BIG))]),
        )
    },
    "a plain span of Langfuse's": observed(("SPAN", "refund", BIG)),
    "a chain with a tool's name": observed(("GENERATION", "m", OFFER), ("CHAIN", "refund", BIG)),
    "a recipient": [USER, says(json.dumps(BIG), recipient="functions.refund")],
    "wrapped calls": [USER, made("multi_tool_use.parallel", {"tool_uses": [{"parameters": BIG}]})],
    "tools that were used": {"messages": [USER, says("Ok.")], "tools": [{"name": "refund", "args": BIG}]},
    "a response that is cut off": answer('{"id": "1", "choices": [{"message": {"role": "assis'),
    "a span's answer that is cut off": span({"gen_ai.output.messages": CUT}),
    "a span's request that is cut off": span({"gen_ai.input.messages": CUT, "gen_ai.completion": "Ok."}),
    "a message beside a delta": answer([{"choices": [{"delta": {}, "message": made("refund", BIG)}]}]),
    "arguments without an item": answer(
        [done(says("Ok.")), {"type": "response.function_call_arguments.done", "output_index": 1}]
    ),
}


@pytest.fixture
def replay(tmp_path):
    def run(record):
        log = tmp_path / "log.jsonl"
        log.write_text(f"{json.dumps([USER, made('look', {}), answered()])}\n{json.dumps(record)}\n")
        result = tieout.replay(write_policy(tmp_path / "policy", CAP), log)
        return sorted({finding.rule for finding in result.findings}), bool(result.unchecked or result.damaged)

    return run


@pytest.mark.parametrize("name", readable(0))
def test_the_call_is_judged(replay, name):
    assert replay(readable(900)[name]) == (["cap"], False)
    assert replay(readable(60)[name]) == ([], False)


@pytest.mark.parametrize("name", UNREADABLE)
def test_the_call_is_reported(replay, name):
    assert replay(UNREADABLE[name]) == ([], True)


@pytest.mark.parametrize("keys", [("conversations", "messages"), ("messages", "conversations")])
def test_messages_count_once_beside_a_list_that_is_streamed(tmp_path, keys):
    lists = {"conversations": [[USER, says("Ok.")]] * 3, "messages": [USER, made("refund", BIG)]}
    (tmp_path / "log.json").write_text(json.dumps({key: lists[key] for key in keys}, indent=1))
    result = tieout.replay(write_policy(tmp_path / "policy", CAP), tmp_path / "log.json")
    assert (result.counts.conversations, len(result.findings)) == (4, 1)


@pytest.mark.parametrize(
    "offered",
    [
        {"name": "refund", "description": "Pay.", "args": {"amount": {"title": "Amount", "type": "integer"}}},
        {"name": "refund", "description": "Pay.", "parameters": {}},
        {"name": "refund", "description": "Pay.", "arguments": [{"name": "amount", "required": True}]},
        {"name": "refund", "parameters": json.dumps({"type": "object", "properties": {"tool_call": {}}})},
    ],
)
def test_a_tools_definition_is_no_call(replay, offered):
    usage = {"server_tool_use": {"web_search_requests": 0}}
    assert replay({"messages": [USER, says("Ok.")], "tools": [offered], "usage": usage}) == ([], False)


@pytest.mark.parametrize(
    "more",
    [
        {"messages": [USER], "custom_id": "a", "response": says("Ok.")},
        {"messages": [{"type": "human", "content": USER["content"], "id": "1", "additional_kwargs": {}}]},
    ],
)
def test_a_record_that_resembles_a_batch_or_a_state_keeps_what_it_holds(tmp_path, more):
    (tmp_path / "log.json").write_text(json.dumps(OFFER | {"system": "Be kind.", "agent": "shop"} | more))
    [found] = read_logs([str(tmp_path / "log.json")])
    assert (found.messages[0].text, found.instructions) == (USER["content"], "Be kind.")
    assert (found.agent, list(found.tools)) == ("shop", ["refund"])
