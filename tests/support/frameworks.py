"""One scripted agent in each real framework.

A script is a list of turns. A turn is a text, or a list of texts and calls. A call is a tool's name with its
arguments, or only the arguments of `pay`.
"""

import asyncio
import itertools
import json

import agents
import pydantic_ai
from agents.testing import ScriptedModel, assistant_message, function_call
from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from pydantic import Field
from pydantic_ai.models.function import DeltaToolCall, FunctionModel

from tieout.integrations.langchain import GateMiddleware
from tieout.integrations.openai_agents import decision_for, guard
from tieout.integrations.pydantic_ai import GateCapability

_IDS = itertools.count()


def turns_of(script):
    """Each turn's text, and its calls as (id, tool, arguments)."""
    for turn in script:
        parts = [turn] if isinstance(turn, str) else turn
        calls = [
            ("pay", part) if isinstance(part, dict) else part for part in parts if not isinstance(part, str)
        ]
        text = "".join(part for part in parts if isinstance(part, str))
        yield text, [(f"call-{next(_IDS)}", tool, args) for tool, args in calls]


class Scripted:
    """`start` and `resume` give the requests that the run waits for. `heard` is what tools told the model.

    `asked` is the last message of each request to the model. `transcript` is what the caller is left with.
    """

    def __init__(self, gate, script, *, tools=(), instructions=None, **options):
        self.paid, self.result, self.instructions = [], None, instructions

        def pay(amount: int, note: str = "") -> str:
            """Pay an amount."""
            self.paid.append(amount)
            return f"Paid {amount}."

        self.build(gate, list(tools) or [pay], list(turns_of([*script, "Done."])), options)

    def streamed(self, prompt):
        """All the text that a streaming caller gets, and the error that ends the stream, if any."""
        pieces = []

        async def read():
            async for piece in self.stream(prompt):
                pieces.append(piece)

        try:
            asyncio.run(read())
        except Exception as error:
            return "".join(pieces), error
        return "".join(pieces), None


def sdk_model(turns):
    return ScriptedModel(
        [assistant_message(text)] * bool(text)
        + [function_call(tool, args, call_id=id) for id, tool, args in calls]
        for text, calls in turns
    )


class OpenAIAgents(Scripted):
    def build(self, gate, tools, turns, options):
        self.model = sdk_model(turns)
        tools = [agents.function_tool(tool) for tool in tools]
        self.agent = agents.Agent("support", instructions=self.instructions, model=self.model, tools=tools)
        if gate:
            self.agent = guard(self.agent, gate.conversation("ticket", agent="trader"), **options)

    def start(self, given):
        if self.result and isinstance(given, str):
            given = [*self.result.to_input_list(), {"role": "user", "content": given}]
        self.result = asyncio.run(agents.Runner.run(self.agent, given, max_turns=20))
        return [decision_for(pause).request for pause in self.result.interruptions]

    def resume(self, approve):
        state = self.result.to_state()
        for pause in self.result.interruptions:
            (state.approve if approve else state.reject)(pause)
        return self.start(state)

    async def stream(self, prompt):
        self.result = agents.Runner.run_streamed(self.agent, prompt)
        async for event in self.result.stream_events():
            if event.type == "raw_response_event" and event.data.type == "response.output_text.delta":
                yield event.data.delta

    @property
    def heard(self):
        return [item.output for item in self.result.new_items if item.type == "tool_call_output_item"]

    @property
    def asked(self):
        return [str(call.input[-1]) for call in self.model.calls]

    @property
    def reply(self):
        return self.result.final_output

    @property
    def transcript(self):
        return str(self.result.to_input_list())


class ChatModel(BaseChatModel):
    messages: list
    asked: list = Field(default_factory=list)

    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, *args, **options):
        self.asked.append(str(messages[-1].text))
        return ChatResult(generations=[ChatGeneration(message=self.messages.pop(0))])

    def _stream(self, messages, *args, **options):
        message = self._generate(messages).generations[0].message
        yield from (ChatGenerationChunk(message=AIMessageChunk(letter)) for letter in message.text)
        yield ChatGenerationChunk(message=AIMessageChunk("", tool_calls=message.tool_calls))


def chat_model(turns):
    return ChatModel(
        messages=[
            AIMessage(text, tool_calls=[{"name": tool, "args": args, "id": id} for id, tool, args in calls])
            for text, calls in turns
        ]
    )


class LangChain(Scripted):
    config = {"configurable": {"thread_id": "ticket"}}  # noqa: RUF012
    outer = ()

    def build(self, gate, tools, turns, options):
        self.model = chat_model(turns)
        middleware = [*self.outer, GateMiddleware(gate, agent="trader", **options)] if gate else []
        self.agent = create_agent(
            self.model,
            tools,
            system_prompt=self.instructions,
            middleware=middleware,
            checkpointer=InMemorySaver(),
        )

    def start(self, given):
        given = {"messages": [given]} if isinstance(given, str) else given
        self.result = self.agent.invoke(given, self.config)
        return [pause.value["request"] for pause in self.result.get("__interrupt__", ())]

    def resume(self, approve):
        answer = {"type": "approve" if approve else "reject"}
        return self.start(Command(resume={pause.id: answer for pause in self.result["__interrupt__"]}))

    async def stream(self, prompt):
        async for message, _ in self.agent.astream(
            {"messages": [prompt]}, self.config, stream_mode="messages"
        ):
            if isinstance(message, AIMessage):
                yield message.text
        self.result = self.agent.get_state(self.config).values

    @property
    def heard(self):
        return [message.text for message in self.result["messages"] if message.type == "tool"]

    @property
    def asked(self):
        return self.model.asked

    @property
    def reply(self):
        return self.result["messages"][-1].text

    @property
    def transcript(self):
        return str(self.result["messages"])


def function_model(turns, asked=None):
    steps, asked = iter(turns), [] if asked is None else asked

    def answer(messages, info):
        asked.append(str(messages[-1].parts[-1].content))
        text, calls = next(steps)
        parts = [pydantic_ai.ToolCallPart(tool, args, id) for id, tool, args in calls]
        return pydantic_ai.ModelResponse([pydantic_ai.TextPart(text)] * bool(text) + parts)

    async def stream(messages, info):
        response = answer(messages, info)
        for letter in response.text or "":
            yield letter
        for place, call in enumerate(response.tool_calls):
            yield {
                place: DeltaToolCall(call.tool_name, json.dumps(call.args), tool_call_id=call.tool_call_id)
            }

    return FunctionModel(answer, stream_function=stream)


class PydanticAI(Scripted):
    def build(self, gate, tools, turns, options):
        self.asked = []
        self.agent = pydantic_ai.Agent(
            function_model(turns, self.asked),
            instructions=self.instructions,
            tools=tools,
            capabilities=[GateCapability(gate, agent="trader", **options)] if gate else [],
            output_type=[str, pydantic_ai.DeferredToolRequests],
        )

    def start(self, given=None, **options):
        earlier = self.result.all_messages() if self.result else None
        self.result = asyncio.run(
            self.agent.run(given, message_history=earlier, conversation_id="ticket", **options)
        )
        paused = self.result.output
        return [paused.metadata[call.tool_call_id]["request"] for call in getattr(paused, "approvals", ())]

    def resume(self, approve):
        answers = {call.tool_call_id: approve for call in self.result.output.approvals}
        return self.start(deferred_tool_results=pydantic_ai.DeferredToolResults(approvals=answers))

    async def stream(self, prompt):
        async with self.agent.run_stream(prompt) as self.result:
            async for piece in self.result.stream_text(delta=True, debounce_by=None):
                yield piece

    @property
    def heard(self):
        parts = (part for message in self.result.all_messages() for part in message.parts)
        return [part.content for part in parts if part.part_kind == "tool-return"]

    @property
    def reply(self):
        return self.result.output

    @property
    def transcript(self):
        return str(self.result.all_messages())


FRAMEWORKS = [OpenAIAgents, LangChain, PydanticAI]
