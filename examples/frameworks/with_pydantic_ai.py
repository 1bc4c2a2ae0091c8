"""The gate in pydantic-ai, with a scripted model and so no API key."""

from pathlib import Path

from pydantic_ai import Agent, DeferredToolRequests, ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

import tieout
from tieout.integrations.pydantic_ai import GateCapability


def get_order(order: str) -> dict:
    """Look an order up."""
    return {"order": order, "total": 240}


def refund(order: str, amount: float) -> str:
    """Pay part of an order back."""
    return f"Refunded {amount:g} on {order}."


# In place of a real model: a refund too soon, a look-up, and a refund that needs review.
REFUND = {"order": "A-7", "amount": 200}
CALLS = [("refund", REFUND), ("get_order", {"order": "A-7"}), ("refund", REFUND)]
steps = iter([*(ToolCallPart(name, args) for name, args in CALLS), TextPart("Done.")])
model = FunctionModel(lambda messages, info: ModelResponse([next(steps)]))

gate = tieout.Gate.load(Path(__file__).parents[1] / "mcp/policy")
agent = Agent(
    model,
    tools=[get_order, refund],
    capabilities=[GateCapability(gate)],
    output_type=[str, DeferredToolRequests],
)

result = agent.run_sync("Please refund order A-7.")
for call in result.output.approvals:
    print("paused:", result.output.metadata[call.tool_call_id]["reason"])
approvals = result.output.build_results(approve_all=True)
result = agent.run_sync(message_history=result.all_messages(), deferred_tool_results=approvals)

for message in result.all_messages():
    for part in message.parts:
        if part.part_kind == "tool-return":
            print("model heard:", part.content)
