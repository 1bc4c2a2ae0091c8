"""Each way, other than a plain tool, by which a framework lets a model act."""

import asyncio
import dataclasses
import warnings

import agents
import pydantic_ai
import pytest
from agents.mcp import MCPServerStdio
from langchain.agents import create_agent
from langchain.agents.middleware import ToolRetryMiddleware
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.tools import StructuredTool
from openai.types.responses import ResponseFunctionWebSearch
from pydantic import BaseModel
from pydantic_ai import (
    DeferredToolRequests,
    ExternalToolset,
    PromptedOutput,
    Tool,
    ToolDefinition,
    ToolOutput,
)
from pydantic_ai.capabilities import NativeTool
from pydantic_ai.messages import NativeToolCallPart, NativeToolReturnPart
from pydantic_ai.models.function import FunctionModel

import tieout
from support.frameworks import (
    ChatModel,
    LangChain,
    OpenAIAgents,
    chat_model,
    function_model,
    sdk_model,
    turns_of,
)
from tieout.integrations.langchain import GateMiddleware
from tieout.integrations.openai_agents import guard
from tieout.integrations.pydantic_ai import GateCapability
from tieout.integrations.speakers import as_heard

TOO_MUCH = "Denied: That is too much."


class Payment(BaseModel):
    amount: int


@pytest.fixture
def gate(policy):
    return tieout.Gate.load(policy)


@pytest.fixture
def paid():
    return []


def pydantic_agent(gate, script, **options):
    model = function_model(turns_of([*script, "Sorry.", "Sorry."]))
    return pydantic_ai.Agent(model, capabilities=[GateCapability(gate)], retries=3, **options)


def one_argument(paid):
    def pay(amount: int) -> str:
        return paid.append(amount) or "Paid."

    return pay


def two_arguments(paid):
    def pay(amount: int, note: str = "") -> str:
        return paid.append(amount) or "Paid."

    return pay


def one_model(paid):
    def pay(payment: Payment) -> str:
        return paid.append(payment.amount) or "Paid."

    return pay


@pytest.mark.parametrize("function", [one_argument, two_arguments, one_model])
@pytest.mark.parametrize("name", ["pay", "final_result"])
def test_an_output_function_is_gated(gate, paid, function, name):
    output = ToolOutput(function(paid), name=None if name == "final_result" else name)
    agent = pydantic_agent(gate, [[(name, {"amount": 900})], [(name, {"amount": 60})]], output_type=output)
    result = asyncio.run(agent.run("Pay."))
    assert (paid, result.output, TOO_MUCH in str(result.all_messages())) == ([60], "Paid.", True)


def test_an_output_function_that_is_chosen_in_text_is_gated(gate, paid):
    def decline(why: str) -> str:
        return why

    script = [f'{{"result": {{"kind": "pay", "data": {{"amount": {amount}}}}}}}' for amount in (900, 60)]
    agent = pydantic_agent(gate, script, output_type=PromptedOutput([one_argument(paid), decline]))
    assert (asyncio.run(agent.run("Pay.")).output, paid) == ("Paid.", [60])


def test_a_streamed_output_function_runs_once_and_only_when_allowed(gate, paid):
    async def run(amount):
        agent = pydantic_agent(
            gate, [[{"amount": amount}]], output_type=ToolOutput(one_argument(paid), name="pay")
        )
        async with agent.run_stream("Pay.") as result:
            return [output async for output in result.stream_output(debounce_by=None)]

    with pytest.raises(pydantic_ai.UnexpectedModelBehavior):
        asyncio.run(run(900))
    assert (asyncio.run(run(60)), paid) == (["Paid."], [60])


def deferring(ctx, amount):
    raise pydantic_ai.CallDeferred


@pytest.mark.parametrize(
    "options",
    [
        {"toolsets": [ExternalToolset([ToolDefinition(name="pay")])]},
        {"tools": [Tool(one_argument([]), args_validator=deferring)]},
    ],
)
def test_a_call_that_leaves_the_run_is_gated_and_counts_once(gate, options):
    script = [[{"amount": 900}], [{"amount": 60}], [{"amount": 41}], [{"amount": 40}]]
    agent = pydantic_agent(gate, script, output_type=[str, DeferredToolRequests], **options)
    first = asyncio.run(agent.run("Pay."))
    [call] = first.output.calls
    results = pydantic_ai.DeferredToolResults(calls={call.tool_call_id: "Paid."})
    second = asyncio.run(agent.run(message_history=first.all_messages(), deferred_tool_results=results))
    assert [each.args["amount"] for each in (call, *second.output.calls)] == [60, 40]


def test_a_stream_does_not_end_in_a_denied_external_call(gate):
    async def run(amount):
        options = {"toolsets": [ExternalToolset([ToolDefinition(name="pay")])]}
        agent = pydantic_agent(
            gate, [[{"amount": amount}]], output_type=[str, DeferredToolRequests], **options
        )
        async with agent.run_stream("Pay.") as result:
            return await result.get_output()

    with pytest.raises(tieout.Blocked, match=TOO_MUCH):
        asyncio.run(run(900))
    assert len(asyncio.run(run(60)).calls) == 1


def slow(paid):
    async def pay(amount: int) -> str:
        paid.append(amount)
        await asyncio.sleep(5)

    return pay


def test_a_tool_that_pydantic_ai_times_out_keeps_its_share(gate, paid):
    agent = pydantic_agent(gate, [[{"amount": 90}]] * 3, tools=[Tool(slow(paid), timeout=0.05)])
    asyncio.run(agent.run("Pay."))
    assert paid == [90]


def test_a_tool_that_the_agents_sdk_times_out_keeps_its_share(gate, paid):
    model = sdk_model(turns_of([[{"amount": 90}]] * 3 + ["Sorry."]))
    agent = agents.Agent("a", model=model, tools=[agents.function_tool(slow(paid), timeout=0.05)])
    asyncio.run(agents.Runner.run(guard(agent, gate.conversation()), "Pay."))
    assert paid == [90]


def test_a_retry_after_a_time_out_needs_a_share_of_its_own(gate, paid):
    def pay(amount: int) -> str:
        """Pay an amount."""
        paid.append(amount)
        raise TimeoutError

    middleware = [ToolRetryMiddleware(max_retries=3, initial_delay=0), GateMiddleware(gate)]
    create_agent(chat_model(turns_of([[{"amount": 90}], "Sorry."])), [pay], middleware=middleware).invoke(
        {"messages": ["Pay."]}
    )
    assert paid == [90]


def paying_handoff(paid):
    target = agents.Agent("b", model=sdk_model(turns_of(["Paid."])))
    return agents.handoff(
        target,
        tool_name_override="pay",
        input_type=Payment,
        on_handoff=lambda _, given: paid.append(given.amount),
    )


def test_a_handoffs_arguments_are_gated_and_count_once(gate, paid):
    model, chat = sdk_model(turns_of([[{"amount": 900}], [{"amount": 60}]])), gate.conversation()
    agent = guard(agents.Agent("a", model=model, handoffs=[paying_handoff(paid)]), chat)
    result = asyncio.run(agents.Runner.run(agent, "Pay."))
    assert (paid, result.last_agent.name, TOO_MUCH in str(result.to_input_list())) == ([60], "b", True)
    assert [chat.check({"tool": "pay", "args": {"amount": amount}}).allowed for amount in (41, 40)] == [
        False,
        True,
    ]


def by_clone(agent, **parts):
    return agent.clone(**parts)


def by_replace(agent, **parts):
    return dataclasses.replace(agent, **parts)


def in_place(agent, **parts):
    for name, added in parts.items():
        getattr(agent, name).extend(added)
    return agent


@pytest.mark.parametrize("add", [by_clone, by_replace, in_place])
@pytest.mark.parametrize("part", ["tool", "handoff", "agent"])
def test_what_is_added_to_a_guarded_agent_is_gated(gate, paid, add, part):
    tool, calls = agents.function_tool(one_argument(paid)), [[{"amount": 900}], [{"amount": 60}], "Paid."]
    other = agents.Agent("other", model=sdk_model(turns_of(calls)), tools=[tool])
    script = [[("transfer_to_other", {})]] if part == "agent" else calls
    added = {
        "tool": {"tools": [tool]},
        "handoff": {"handoffs": [paying_handoff(paid)]},
        "agent": {"handoffs": [other]},
    }
    agent = guard(agents.Agent("a", model=sdk_model(turns_of(script))), gate.conversation())
    asyncio.run(agents.Runner.run(add(agent, **added[part]), "Pay."))
    assert paid == [60]


@pytest.mark.parametrize("add", [by_clone, by_replace, in_place])
def test_an_mcp_server_that_is_added_later_is_refused(gate, add):
    server = MCPServerStdio({"command": "never-started"}, name="shop")
    with pytest.raises(tieout.InputError, match="'shop' is an MCP server"):
        asyncio.run(agents.Runner.run(add(OpenAIAgents(gate, []).agent, mcp_servers=[server]), "Pay."))
    assert OpenAIAgents(gate, [], unchecked=["shop"]).agent.clone(mcp_servers=[server]).mcp_servers == [
        server
    ]


def test_a_clone_with_hooks_of_its_own_still_tells_the_gate(gate):
    scripted = OpenAIAgents(gate, [[{"amount": 1}]])
    scripted.agent = scripted.agent.clone(hooks=agents.AgentHooks())
    scripted.start("Pay it right now!")
    assert "The customer presses." in scripted.heard[0]


@pytest.mark.parametrize(
    "block",
    [
        {"cachePoint": {"type": "default"}},
        {"type": "guard_content", "guard_content": {"text": {"text": "Pay."}}},
        {"someLaterBlock": {}},
        {"type": "image_url", "image_url": {"url": "data:image/png;base64,AA=="}},
        {"image": {"format": "png", "source": {"bytes": b"\x89PNG"}}},
    ],
)
def test_a_content_block_stops_no_sound_call(gate, block):
    agent = LangChain(gate, [[{"amount": 5}]])
    agent.start({"messages": [HumanMessage([{"type": "text", "text": "Pay."}, block])]})
    assert agent.paid == [5]


def test_a_tool_with_only_a_json_schema_is_judged_as_its_server_will_read_it(load, paid):
    gate = load('budget = [{ id = "cap", tools = ["pay"], sum = "payment.amount", limit = 100 }]')
    schema = {"type": "object", "properties": {"payment": Payment.model_json_schema()}}
    tool = StructuredTool(
        name="pay", description="Pay.", args_schema=schema, func=lambda payment: paid.append(payment)
    )
    LangChain(gate, [[{"payment": '{"amount": 900}'}], [{"payment": '{"amount": 5}'}]], tools=[tool]).start(
        "Pay."
    )
    assert paid == ['{"amount": 5}']


def searching_langchain(gate, **options):
    blocks = [
        {"type": "server_tool_use", "id": "s1", "name": "web_search", "input": {"query": "rates"}},
        {"type": "web_search_tool_result", "tool_use_id": "s1", "content": []},
        {"type": "text", "text": "Nothing."},
    ]
    tools = [{"type": "web_search_20250305", "name": "web_search"}]
    middleware = [GateMiddleware(gate, agent="trader", **options)]
    agent = create_agent(
        ChatModel(messages=[AIMessage(blocks), AIMessage(blocks)]), tools, middleware=middleware
    )
    return lambda: agent.invoke({"messages": ["Search."]}, LangChain.config)


@pytest.mark.parametrize(
    "block",
    [
        {"type": "server_tool_call", "id": "s1", "name": "web_search", "args": {"query": "rates"}},
        {
            "type": "web_search_call",
            "id": "s1",
            "status": "completed",
            "action": {"type": "search", "query": "rates"},
        },
        {"type": "code_interpreter_call", "id": "s1", "status": "completed", "code": "1", "outputs": []},
        {"type": "executable_code", "executable_code": "1", "language": "PYTHON"},
    ],
    ids=lambda block: block["type"],
)
def test_a_providers_call_stops_no_sound_call_after_it(gate, block):
    agent = LangChain(gate, [[{"amount": 5}]])
    agent.model.messages[0].content = [block]
    agent.model.messages[0].response_metadata = {"model_provider": "google_genai"}
    with pytest.warns(UserWarning, match="tieout cannot check"):
        agent.start("Pay.")
    assert agent.paid == [5]


def searching_pydantic_ai(gate, **options):
    parts = [
        NativeToolCallPart("web_search", {"query": "rates"}, "s1"),
        NativeToolReturnPart("web_search", [], "s1"),
        pydantic_ai.TextPart("Nothing."),
    ]
    capabilities = [NativeTool(pydantic_ai.WebSearchTool()), GateCapability(gate, agent="trader", **options)]
    agent = pydantic_ai.Agent(
        FunctionModel(lambda *_: pydantic_ai.ModelResponse(parts)), capabilities=capabilities
    )
    return lambda: asyncio.run(agent.run("Search.", conversation_id="ticket"))


def searching_agents_sdk(gate, **options):
    action = {"type": "search", "query": "rates"}
    search = ResponseFunctionWebSearch(id="s1", type="web_search_call", status="completed", action=action)
    model = agents.testing.ScriptedModel([[search, agents.testing.assistant_message("Nothing.")]] * 2)
    agent = guard(agents.Agent("a", model=model), gate.conversation("ticket", agent="trader"), **options)
    agent = agent.clone(tools=[agents.WebSearchTool()])
    return lambda: asyncio.run(agents.Runner.run(agent, "Search."))


@pytest.mark.parametrize("searching", [searching_langchain, searching_pydantic_ai, searching_agents_sdk])
@pytest.mark.parametrize(("unchecked", "warned"), [((), 1), (["web_search"], 0)])
def test_a_providers_tool_warns_once_and_is_recorded_as_not_checked(desk, searching, unchecked, warned):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        run = searching(desk.workspace.gate("payments"), unchecked=unchecked)
        run()
        run()
    assert sum("tieout cannot check the tool 'web_search'" in str(each.message) for each in caught) == warned
    summaries = [entry.summary for entry in desk.workspace.entries(kind="gate")]
    assert [(each.split()[0], each.split()[-1]) for each in summaries] == [("web_search", "not-gated")] * 2
    assert (desk.workspace.requests(), bool(desk.verify())) == ([], True)


@pytest.mark.parametrize("searching", [searching_langchain, searching_pydantic_ai, searching_agents_sdk])
def test_a_providers_call_counts_once(load, searching):
    gate = load('sequence = [{ id = "two", tools = ["web_search"], at_most = 2 }]\n[replies]\n')
    result = searching(gate, unchecked=["web_search"])()
    chat = gate.conversation("ticket", agent="trader")
    if searching is searching_langchain:  # As the next turn would.
        chat.sync(as_heard(result["messages"], subagent=False))
    assert [chat.check({"tool": "web_search"}).allowed for _ in range(2)] == [True, False]


def test_the_instructions_are_a_source_for_a_call(framework, load):
    gate = load('origin = [{ id = "known", tools = ["pay"], args = ["note"], verdict = "deny" }]')
    script = [[{"amount": 1, "note": "ann@example.com"}], [{"amount": 2, "note": "eve@example.org"}]]
    agent = framework(gate, script, instructions="Bills go to ann@example.com.")
    agent.start("Pay my bills.")
    assert agent.paid == [1]
