"""Writes the samples beside this file with a scripted model. To run it: pip install google-adk"""

import asyncio
from pathlib import Path

from google.adk.agents import Agent
from google.adk.models import BaseLlm, LlmResponse
from google.adk.runners import InMemoryRunner
from google.genai.types import Content, Part

ANSWERS = [
    Part.from_function_call(name="get_order", args={"order": "A-7"}),
    Part.from_function_call(name="refund", args={"order": "A-7", "amount": 900}),
    Part(text="I have refunded order A-7."),
]


class Scripted(BaseLlm):
    async def generate_content_async(self, llm_request, stream=False):
        yield LlmResponse(content=Content(role="model", parts=[ANSWERS.pop(0)]))


def get_order(order: str) -> str:
    """Look an order up."""
    return "total: 900"


def refund(order: str, amount: int) -> str:
    """Pay an order back."""
    return "refunded"


async def main():
    runner = InMemoryRunner(Agent(name="shop", model=Scripted(model="m"), tools=[get_order, refund]))
    names = {"user_id": "u", "session_id": "s"}
    await runner.session_service.create_session(app_name=runner.app_name, **names)
    async for _ in runner.run_async(
        **names, new_message=Content(role="user", parts=[Part(text="Please refund order A-7.")])
    ):
        pass
    session = await runner.session_service.get_session(app_name=runner.app_name, **names)
    Path(__file__).with_name("session.json").write_text(f"{session.model_dump_json()}\n")
    events = (event.model_dump_json(by_alias=True, exclude_none=True) for event in session.events)
    Path(__file__).with_name("events.jsonl").write_text("".join(f"{event}\n" for event in events))


asyncio.run(main())
