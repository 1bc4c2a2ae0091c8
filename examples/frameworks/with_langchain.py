"""The gate in LangChain, with a scripted model and so no API key."""

from pathlib import Path

from langchain.agents import create_agent
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

import tieout
from tieout.integrations.langchain import GateMiddleware


def get_order(order: str) -> dict:
    """Look an order up."""
    return {"order": order, "total": 240}


def refund(order: str, amount: float) -> str:
    """Pay part of an order back."""
    return f"Refunded {amount:g} on {order}."


# In place of a real model: a refund too soon, a look-up, and a refund that needs review.
REFUND = {"order": "A-7", "amount": 200}
CALLS = [("refund", REFUND), ("get_order", {"order": "A-7"}), ("refund", REFUND)]
steps = [{"name": name, "args": args, "id": f"call-{n}"} for n, (name, args) in enumerate(CALLS)]


class Scripted(GenericFakeChatModel):
    def bind_tools(self, tools, **options):
        return self


model = Scripted(messages=iter([*(AIMessage("", tool_calls=[step]) for step in steps), "Done."]))

gate = tieout.Gate.load(Path(__file__).parents[1] / "mcp/policy")
agent = create_agent(
    model, [get_order, refund], middleware=[GateMiddleware(gate)], checkpointer=InMemorySaver()
)

thread = {"configurable": {"thread_id": "ticket-1"}}
result = agent.invoke({"messages": ["Please refund order A-7."]}, thread)
print("paused:", result["__interrupt__"][0].value["description"])
result = agent.invoke(Command(resume={"type": "approve"}), thread)

for message in result["messages"]:
    if message.type == "tool":
        print("model heard:", message.text)
