"""The same calls get the same verdicts from the guard, the three adapters, the proxy and replay."""

import asyncio
import inspect
import json
import sys
from contextlib import suppress

import pytest
from langchain.agents.middleware import ToolRetryMiddleware
from mcp import Client, StdioServerParameters
from pydantic_ai import ToolFailed

import tieout
from support.frameworks import LangChain, OpenAIAgents, PydanticAI
from support.policies import write_policy

POLICY = """
history = { error_prefix = "Error" }
budget = [{ id = "cap", tools = ["pay"], sum = "amount", limit = 100 }]
hazard = [{ id = "secrets", tools = ["pay"], phrases = ["off the books"] }]
sequence = [
  { id = "look-first", tools = ["cancel"], after = ["look_up"], same = ["order"] },
  { id = "once", tools = ["cancel"], at_most = 1, same = ["order"] },
  { id = "fresh", tools = ["ship"], after = ["look_up"], since = ["edit"], same = ["order"] },
  { id = "cancelled", tools = ["edit"], not_after = ["cancel"], same = ["order"] },
]
"""


def act(order: str = "", amount: int = 0, note: str = "", ending: str = "") -> str:
    """Every tool of the table. `ending` says how the call ends."""
    if ending == "error text":
        return "Error: the card was declined."
    if ending == "error body":
        return '{"isError": true, "content": "The card was declined."}'
    if errors := {"raises": Declined, "times out": TimeoutError, "disconnects": ConnectionResetError}.get(
        ending
    ):
        raise errors("The card was declined." if errors is Declined else "")
    return "Done."


class Declined(Exception):
    pass


def pay(amount, rule=None, **more):
    return "pay", {"amount": amount, **more}, rule


def look_up(order, **more):
    return "look_up", {"order": order, **more}, None


def cancel(order, rule=None, **more):
    return "cancel", {"order": order, **more}, rule


def on(order, tool, rule=None):
    return tool, {"order": order}, rule


#: Each call comes with the rule that stops it, or None.
SCENARIOS = {
    "a cap": [pay(60), pay(41, "cap"), pay(40)],
    "a phrase in an argument": [pay(1, "secrets", note="Keep it off the books."), pay(1, note="Rent.")],
    "an order of calls": [cancel("A", "look-first"), look_up("A"), cancel("B", "look-first"), cancel("A")],
    "a look since the last edit": [
        *(look_up("A"), on("A", "edit"), on("A", "ship", "fresh")),
        *(look_up("A"), on("A", "ship")),
    ],
    "not after a call": [look_up("A"), cancel("A"), on("A", "edit", "cancelled"), on("B", "edit")],
    "a count": [look_up("A"), cancel("A"), cancel("A", "once")],
    **{
        f"a failure frees its share and opens nothing: {ending}": [
            *(pay(90, ending=ending), pay(90)),
            *(look_up("A", ending=ending), cancel("A", "look-first")),
        ]
        for ending in ("raises", "error text", "error body")
    },
    **{
        f"an unknown outcome keeps its share and opens nothing: {ending}": [
            *(pay(90, ending=ending), pay(90, "cap")),
            *(look_up("A", ending=ending), cancel("A", "look-first")),
            *(look_up("B"), cancel("B", ending=ending), cancel("B", "once")),
        ]
        for ending in ("times out", "disconnects")
    },
}
TOOLS = ["pay", "look_up", "cancel", "edit", "ship"]


def rule_in(text):
    rules = ("cap", "secrets", "look-first", "once", "fresh", "cancelled")
    return next((rule for rule in rules if f"({rule}" in text), None)


def through_the_guard(policy, calls):
    chat = tieout.Gate.load(policy).conversation()
    for tool, args in calls:
        try:
            with suppress(Declined, OSError):
                chat.guard(act, name=tool)(**args)
            yield None
        except tieout.Blocked as blocked:
            yield rule_in(str(blocked))


def tool_named(name, caught=(), wrap=None):
    def tool(*values, **args):
        try:
            return act(*values, **args)
        except caught as error:
            raise wrap("The tool raised.") from error

    tool.__name__, tool.__doc__ = name, "Act."
    tool.__signature__, tool.__annotations__ = inspect.signature(act), act.__annotations__
    return tool


def through(framework, **handling):
    def run(policy, calls):
        tools = [tool_named(name, **handling) for name in TOOLS]
        agent = framework(tieout.Gate.load(policy), [[call] for call in calls], tools=tools)
        agent.start("Help me.")
        return map(rule_in, agent.heard)

    return run


class CatchingLangChain(LangChain):
    """Without this, an exception would end the run."""

    outer = (ToolRetryMiddleware(max_retries=0, on_failure="continue"),)


SERVER = """
from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
import inspect
{source}
server = MCPServer("shop", log_level="CRITICAL")
for name in {tools}:
    server.add_tool(tool_named(name, Declined, ToolError))
server.run()
"""


def through_the_proxy(policy, calls):
    server = SERVER.format(source="\n".join(map(inspect.getsource, (Declined, act, tool_named))), tools=TOOLS)
    arguments = ["-m", "tieout", "mcp", str(policy), "--no-workspace", "--", sys.executable, "-c", server]

    async def talk():
        async with Client(StdioServerParameters(command=sys.executable, args=arguments)) as client:
            return [rule_in((await client.call_tool(*call)).content[0].text) for call in calls]

    return asyncio.run(talk())


def through_replay(policy, calls):
    """In a log every call has run, so each is replayed after those of the earlier ones that were allowed."""
    messages = [{"role": "user", "content": "Help me."}]
    for number, (tool, args) in enumerate(calls):
        try:
            result = {"content": act(**args)}
        except (Declined, OSError) as error:
            result = {"content": repr(error), "is_error": True}
        made = {"role": "assistant", "tool_calls": [{"id": f"c{number}", "name": tool, "args": args}]}
        step = [made, {"role": "tool", "tool_call_id": f"c{number}", **result}]
        (log := policy.parent / "log.json").write_text(json.dumps([*messages, *step]))
        rules = [finding.rule for finding in tieout.replay(policy, log).findings]
        messages += [] if rules else step
        yield next(iter(rules), None)


WAYS = {
    "guard": through_the_guard,
    "openai-agents": through(OpenAIAgents),
    "langchain": through(CatchingLangChain),
    "pydantic-ai": through(PydanticAI, caught=(Declined, OSError), wrap=ToolFailed),
    "proxy": through_the_proxy,
    "replay": through_replay,
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_every_way_gives_the_same_verdicts(tmp_path, way, scenario):
    steps = SCENARIOS[scenario]
    verdicts = WAYS[way](write_policy(tmp_path / "policy", POLICY), [(tool, args) for tool, args, _ in steps])
    assert list(verdicts) == [rule for _, _, rule in steps]
