"""The gate in the OpenAI Agents SDK, with a scripted model and so no API key."""

from pathlib import Path

from agents import Agent, Runner, function_tool, set_tracing_disabled
from agents.testing import ScriptedModel, assistant_message, function_call

import tieout
from tieout.integrations.openai_agents import decision_for, guard


def get_order(order: str) -> dict:
    """Look an order up."""
    return {"order": order, "total": 240}


def refund(order: str, amount: float) -> str:
    """Pay part of an order back."""
    return f"Refunded {amount:g} on {order}."


# In place of a real model: a refund too soon, a look-up, and a refund that needs review.
REFUND = {"order": "A-7", "amount": 200}
CALLS = [("refund", REFUND), ("get_order", {"order": "A-7"}), ("refund", REFUND)]
steps = [[function_call(name, args, call_id=f"call-{n}")] for n, (name, args) in enumerate(CALLS)]
model = ScriptedModel([*steps, [assistant_message("Done.")]])
set_tracing_disabled(True)

gate = tieout.Gate.load(Path(__file__).parents[1] / "mcp/policy")
agent = Agent("support", model=model, tools=[function_tool(get_order), function_tool(refund)])
agent = guard(agent, gate.conversation("ticket-1"))

result = Runner.run_sync(agent, "Please refund order A-7.")
state = result.to_state()
for interruption in result.interruptions:
    print("paused:", decision_for(interruption).reason)
    state.approve(interruption)
result = Runner.run_sync(agent, state)

for item in result.new_items:
    if item.type == "tool_call_output_item":
        print("model heard:", item.output)
