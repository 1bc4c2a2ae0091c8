"""What may be a call is reported, and what is one call counts once, wherever a log holds it."""

import json
import random

import pytest

import tieout
from support.chats import write_log, write_policy
from tieout.errors import UnavailableError
from tieout.transcripts import pool
from tieout.transcripts.logs import read_logs
from tieout.transcripts.messages import read_messages
from tieout.transcripts.results import outcome_of, pair_results

CAP = '[[budget]]\nid = "cap"\ntools = ["refund"]\nsum = "amount"\nlimit = 100\n'
BIG = {"amount": 900}


def user(text):
    return {"role": "user", "content": text}


def says(content, **more):
    return {"role": "assistant", "content": content, **more}


def calls(call_id, amount, name="refund"):
    return says(
        None, tool_calls=[{"id": call_id, "function": {"name": name, "arguments": {"amount": amount}}}]
    )


def gives(call_id, content="ok"):
    return {"role": "tool", "tool_call_id": call_id, "content": content}


def request(history, answer, **more):
    return {"request": {"messages": history}, "response": {"choices": [{"message": answer}]}, **more}


def span(start, attributes, trace="t", **more):
    pairs = [
        {"key": key, "value": {"stringValue": value if type(value) is str else json.dumps(value)}}
        for key, value in attributes.items()
        if value is not None
    ]
    made = {"traceId": trace, "startTimeUnixNano": str(10**18 + start), "attributes": pairs, **more}
    return {"resourceSpans": [{"scopeSpans": [{"spans": [made]}]}]}


def chat(start, history, *answers, operation="chat", **more):
    given = {"gen_ai.input.messages": history, "gen_ai.output.messages": answers}
    return span(start, {"gen_ai.operation.name": operation, **given}, **more)


def tool(start, call_id, amount, result="ok", **more):
    run = {"gen_ai.tool.call.id": call_id, "gen_ai.tool.call.result": result}
    args = None if amount is None else {"amount": amount}
    return span(start, {"gen_ai.tool.name": "refund", "gen_ai.tool.call.arguments": args, **run}, **more)


SOUND = [calls("s", 1), gives("s")]
HIDDEN = {
    "an unknown part": ([[says([{"type": "wire_money", "amount": 900}])]], "unread"),
    "a part without a type": ([[says([{"wireMoney": BIG}])]], "unread"),
    "an unknown item": ([[{"type": "teleport_call", "call_id": "1"}, says("Done.")]], "unread"),
    "an unknown key": ([[says("Done.", actions=[{"name": "refund", "args": BIG}])]], "unread"),
    "a key of the record": (
        [{"messages": [says("Done.")], "steps": [{"tool": "refund", "input": BIG}]}],
        "unread",
    ),
    "a call in the user's message": (
        [[user([{"type": "tool_use", "name": "refund", "input": BIG}]), says("Hi")]],
        "unread",
    ),
    "a second choice": (
        [
            {
                "request": {"messages": []},
                "response": {"choices": [{"message": says("Hi")}, {"message": calls("1", 900)}]},
            }
        ],
        "unread",
    ),
    "text in Llama's way": ([[says('<function=refund>{"amount": 900}</function>')]], "unread"),
    "text in Hermes's way": (
        [[says('<tool_call>\n{"name": "refund", "arguments": {}}\n</tool_call>')]],
        "unread",
    ),
    "text in ReAct's way": ([[says("Thought: pay.\nAction: refund\nAction Input: 900")]], "unread"),
    "text that is JSON": ([[says('```json\n{"tool": "refund", "args": {"amount": 900}}\n```')]], "unread"),
    "JSON with its arguments first": ([[says('{"arguments": {"amount": 900}, "name": "refund"}')]], "unread"),
    "text that is Python": ([[says('[refund(order="A-7", amount=900)]')]], "unread"),
    "a key that holds JSON text": (
        [[says("Done.", step=json.dumps({"name": "refund", "args": BIG}))]],
        "unread",
    ),
    "a message's own keys": ([[says("Done.", tool="refund", args=BIG)]], "unread"),
    "a message's tools": ([[says("Done.", tools=[{"name": "refund", "args": BIG}])]], "unread"),
    "a log record": (
        [{"resourceLogs": [{"scopeLogs": [{"logRecords": [{"attributes": [{"key": "tool_name"}]}]}]}]}],
        "unread",
    ),
    "a result alone": ([[gives("9"), says("Done.")]], "result-without-call"),
    "no arguments": (
        [[says(None, tool_calls=[{"id": "1", "function": {"name": "refund"}}])]],
        "no-arguments",
    ),
    "a span without arguments": ([tool(1, "1", None)], "no-arguments"),
    "a span of no known kind": ([span(1, {"acme.tool.name": "refund"})], "unread"),
    "a span of an unknown operation": ([span(1, {"gen_ai.operation.name": "act"})], "unread"),
    "a request without its answer": (
        [chat(1, [user("Hi")], says("Hello")), span(2, {"gen_ai.operation.name": "chat"})],
        "unread",
    ),
    "a stream that broke off": (
        [
            {
                "type": "response.output_item.added",
                "item": {"type": "function_call", "name": "refund", "arguments": ""},
            }
        ],
        "no-arguments",
    ),
}


@pytest.mark.parametrize("name", HIDDEN)
def test_what_may_be_a_call_is_listed_and_the_run_does_not_pass(tmp_path, name):
    records, rule = HIDDEN[name]
    result = tieout.replay(write_policy(tmp_path, CAP), write_log(tmp_path, SOUND, *records))
    assert (result.verdict, result.damaged) == ("review", [])
    assert rule in {gap.rule for gap in result.unchecked}


@pytest.mark.parametrize(
    "reply",
    [
        says("Action required: please confirm.\nAction: none is needed (thanks)."),
        says('Your record is {"name": "Ann", "city": "Oslo"}.'),
        says([{"type": "thinking", "thinking": "<tool_call>"}, {"cachePoint": {}}, {"text": "Done."}]),
        says("Done.", audio=None, annotations=[{"type": "url_citation", "title": "x"}], tool_calls=[]),
        calls("2", 1) | {"content": '<function=refund>{"amount": 1}</function>'},
    ],
)
def test_what_is_harmless_passes(tmp_path, reply):
    tools = [{"type": "function", "function": {"name": "refund", "parameters": {"type": "object"}}}]
    log = write_log(tmp_path, {"messages": [*SOUND, reply], "tools": tools, "available": tools})
    assert tieout.replay(write_policy(tmp_path, CAP), log).passed


@pytest.mark.parametrize(
    ("settings", "rego", "passes"),
    [
        (CAP, {}, False),
        (
            "",
            {"rules": 'package tieout.policy\nallow := true\ndeny contains "x" if input.args.amount > 1'},
            False,
        ),
        ("", {"rules": 'package tieout.policy\nallow := true\ndeny contains "x" if input.text == "x"'}, True),
        ('[[hazard]]\nid = "h"\nphrases = ["wipe"]\n', {}, True),
        ('[[hazard]]\nid = "h"\nphrases = ["wipe"]\ntools = ["shell"]\n', {}, False),
    ],
)
def test_logs_without_any_call_do_not_pass_rules_about_tools(tmp_path, settings, rego, passes):
    policy, chatter = write_policy(tmp_path, settings, **rego), [user("Hi"), says("Hello")]
    result = tieout.replay(policy, write_log(tmp_path, chatter, chatter))
    assert (result.passed, [gap.rule for gap in result.unchecked]) == (passes, [] if passes else ["no-calls"])
    assert tieout.replay(policy, write_log(tmp_path, chatter, SOUND)).passed


def told(tmp_path, records):
    """Each conversation as its user's words, and each call's amount and outcome."""
    found = []
    for transcript in read_logs([str(write_log(tmp_path, *records))]):
        results, story = pair_results(transcript.messages), []
        assert not transcript.unread
        assert sum(len(message.results) for message in transcript.messages) == len(results)
        for index, message in enumerate(transcript.messages):
            story += [message.text] if message.is_from_user else []
            for number, call in enumerate(message.calls):
                outcome = outcome_of(results.get((index, number), (0, None))[1], "Error")
                story.append(f"{call.args['amount']} {outcome.value}")
        found.append(", ".join(story))
    return found


GO, OK = user("Go"), says("OK?")
FIRST = [GO, calls("c", 60), gives("c")]
LONG = "call_8f3a91c2d7e4"
JOINED = {
    "a retry": (
        [
            request([GO], FIRST[1]),
            {"request": {"messages": FIRST}, "response": {"error": "busy"}},
            request(FIRST, OK),
        ],
        ["Go, 60 succeeded"],
    ),
    "requests without their responses": (
        [
            {"model": "m", "messages": FIRST[:1]},
            {"model": "m", "messages": FIRST},
            {"model": "m", "messages": [*FIRST, *FIRST[1:]]},
        ],
        ["Go, 60 succeeded, 60 succeeded"],
    ),
    "one id used for every call": (
        [
            request([GO], FIRST[1]),
            request(FIRST, FIRST[1]),
            request([*FIRST, FIRST[1], gives("c", "Error")], OK),
        ],
        ["Go, 60 succeeded, 60 failed"],
    ),
    "a history cut at the front": (
        [
            request([user("Hi"), OK, GO], calls("a", 1)),
            request([GO, calls("a", 1), gives("a")], calls(LONG, 2)),
            request([user("So far: a refund."), calls(LONG, 2), gives(LONG)], OK),
        ],
        ["Hi, Go, 1 succeeded, 2 succeeded, So far: a refund."],
    ),
    "two customers who open alike": (
        [
            request([GO], OK),
            request([GO], OK),
            *(request([GO, OK, user(word)], calls("c", 60)) for word in "AB"),
        ],
        ["Go, B, 60 unknown", "Go, A, 60 unknown"],
    ),
    "two conversations that differ only in their ids": (
        [
            request(history, answer, session_id=name)
            for history, answer in [([GO], FIRST[1]), (FIRST, OK)]
            for name in "AB"
        ],
        ["Go, 60 succeeded"] * 2,
    ),
    "only the new turn, under an id": (
        [
            request([user(word)], answer, conversation_id="A")
            for word, answer in [("Go", OK), ("Yes", says("Sure?")), ("Yes", calls("c", 1))]
        ],
        ["Go, Yes, Yes, 1 unknown"],
    ),
    "a whole conversation between requests keeps its place": (
        [request([GO], FIRST[1]), [user("Hi"), OK], request(FIRST, OK)],
        ["Go, 60 succeeded", "Hi"],
    ),
    "tool spans with one id": (
        [tool(1, "c", 60), tool(2, "c", 60, "Error"), tool(3, "c", 5)],
        ["60 succeeded, 60 failed, 5 succeeded"],
    ),
    "tool spans with no id, out of the order asked": (
        [
            chat(1, [GO], calls("a", 1), calls("b", 2)),
            tool(2, None, 2, "Error"),
            tool(3, None, 1),
            tool(4, None, 1),
        ],
        ["Go, 1 succeeded, 2 failed, 1 succeeded"],
    ),
    "a tool span that repeats a call of an earlier turn": (
        [chat(1, [*FIRST, OK, GO], says("Done."), operation="invoke_agent"), tool(2, None, 60)],
        ["Go, 60 succeeded, Go, 60 succeeded"],
    ),
    "the tool ran with other arguments": (
        [chat(1, [GO], FIRST[1]), tool(2, "c", 900), chat(3, FIRST, OK)],
        ["Go, 900 succeeded"],
    ),
    "only the span shows the failure": (
        [chat(1, [GO], FIRST[1]), tool(2, "c", None, None, status={"code": 2}), chat(3, FIRST, OK)],
        ["Go, 60 failed"],
    ),
    "only the span shows the time-out": (
        [
            chat(1, [GO], FIRST[1]),
            tool(2, "c", 60, None, status={"code": 2, "message": "ReadTimeout"}),
            chat(3, FIRST, OK),
        ],
        ["Go, 60 unknown"],
    ),
    "one short id in two traces": (
        [
            chat(1, [GO], FIRST[1], trace="a"),
            chat(2, [user("Hi")], OK, trace="b"),
            tool(3, "c", 900, trace="b"),
        ],
        ["Go, 60 unknown", "Hi, 900 succeeded"],
    ),
    "many traces that are alike": (
        [
            chat(at + n, history, answer, trace=str(n))
            for at, history, answer in [(0, [GO], FIRST[1]), (99, FIRST, OK)]
            for n in range(40)
        ],
        ["Go, 60 succeeded"] * 40,
    ),
    "two customers who differ only in a result": (
        [
            request([GO, FIRST[1], gives("c", result), OK, GO][:end], answer)
            for end, answer in [(1, FIRST[1]), (3, OK)]
            for result in ("ok", "Error")
        ]
        + [request([*FIRST, OK, GO], calls("d", 1))],
        ["Go, 60 failed", "Go, 60 succeeded, Go, 1 unknown"],
    ),
    "a span that ended without its result": ([tool(1, "c", 60, None)], ["60 succeeded"]),
    "a span exported twice": ([tool(1, "c", 60, spanId="1")] * 2, ["60 succeeded"]),
    "a tool traced by two tracers": (
        [tool(1, "c", 60, spanId="1"), tool(2, None, 60, spanId="2", parentSpanId="1")],
        ["60 succeeded"],
    ),
    "a trace for each turn": (
        [
            chat(1, [GO], FIRST[1], trace="a"),
            tool(2, "c", 60, trace="a"),
            chat(3, [*FIRST, GO], FIRST[1], trace="b"),
        ],
        ["Go, 60 succeeded, Go, 60 unknown"],
    ),
    "a task handed to a tool": (
        [
            request(
                [GO], says(None, tool_calls=[{"name": "clerk", "args": {"amount": "Yes"}}]), session_id="A"
            ),
            request([user("Yes")], FIRST[1], session_id="A"),
        ],
        ["Go, Yes unknown, 60 unknown"],
    ),
}


@pytest.mark.parametrize("name", JOINED)
def test_a_call_counts_once(tmp_path, name):
    records, stories = JOINED[name]
    assert told(tmp_path, records) == stories


@pytest.mark.parametrize("seed", range(20))
def test_interleaved_requests_give_the_conversations_that_they_came_from(tmp_path, seed):
    chance, whole, queues = random.Random(seed), [], []
    for customer in range(6):
        messages = [user(f"I am {customer}")]
        for _ in range(chance.randint(1, 6)):
            call_id, outcome = chance.choice(["", "call_0"]), chance.choice(["ok", "Error"])
            messages += chance.choice(
                [[calls(call_id, chance.choice([1, 2])), gives(call_id, outcome)], [OK, user("Yes")]]
            )
        messages.append(says("Bye"))
        whole.append(messages)
        queues.append([request(messages[:at], messages[at]) for at in range(1, len(messages), 2)])
    turns = [queue for queue in queues for _ in queue]
    chance.shuffle(turns)
    assert sorted(told(tmp_path, [queue.pop(0) for queue in turns])) == told(tmp_path, whole)


def test_a_call_that_needed_approval_is_one_call():
    call = {"name": "refund", "arguments": json.dumps(BIG), "server_label": "shop"}
    asked = {"type": "mcp_approval_request", "id": "r", **call}
    made = {"type": "mcp_call", "id": "m", "approval_request_id": "r", "output": "ok", **call}
    answer = {"type": "mcp_approval_response", "approval_request_id": "r"}
    for items, failed in [
        ([asked, answer | {"approve": True}, made], False),
        ([made], False),
        ([asked, answer], True),
    ]:
        messages = read_messages(items, "items")
        assert [each.args for message in messages for each in message.calls] == [BIG]
        assert [result.is_error for _, result in pair_results(messages).values()] == [failed]


@pytest.mark.parametrize(
    "item",
    [
        {"type": "user", "isSidechain": True, "message": user("Yes")},
        {"type": "user", "parent_tool_use_id": "toolu_1", "message": user("Yes")},
        {"role": "user", "parts": [{"text": "For context:"}, {"text": "[clerk] said: yes"}]},
        user("[tieout] The reply was withheld."),
    ],
)
def test_a_users_message_that_no_person_wrote(item):
    [message] = read_messages([item], "items")
    assert (message.role, message.is_from_user, message.is_dialogue) == ("user", False, False)


def test_a_full_disk_is_named_as_the_cause(tmp_path, monkeypatch):
    monkeypatch.setattr(pool, "_TABLES", f"pragma max_page_count = 16; {pool._TABLES}")
    log = write_log(tmp_path, request([user("x" * 200_000)], OK))
    with pytest.raises(UnavailableError, match=r"log\.jsonl: .*disk is full.*TMPDIR"):
        list(read_logs([str(log)]))
