"""One scripted agent in each real framework. A script is a list of turns, each the arguments of its calls."""

import agents
import pydantic_ai
from agents.testing import ScriptedModel, assistant_message, function_call
from langchain.agents import create_agent
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from pydantic_ai.models.function import FunctionModel

from tieout.integrations.langchain import GateMiddleware
from tieout.integrations.openai_agents import decision_for, guard
from tieout.integrations.pydantic_ai import GateCapability


class Scripted:
    """`start` and `resume` give the requests that the run waits for. `heard` is what the model was told."""

    def __init__(self, gate, script):
        self.paid = []

        def pay(amount: int, note: str = "") -> str:
            """Pay an amount."""
            self.paid.append(amount)
            return f"Paid {amount}."

        turns = [[(f"call-{t}-{n}", args) for n, args in enumerate(turn)] for t, turn in enumerate(script)]
        self.build(gate, pay, turns)


class OpenAIAgents(Scripted):
    def build(self, gate, pay, turns):
        steps = [[function_call("pay", args, call_id=id) for id, args in turn] for turn in turns]
        model = ScriptedModel([*steps, [assistant_message("Done.")]])
        agent = agents.Agent("support", model=model, tools=[agents.function_tool(pay)])
        self.agent = guard(agent, gate.conversation("ticket", agent="trader"))

    def start(self, given):
        self.result = agents.Runner.run_sync(
            self.agent, given, run_config=agents.RunConfig(tracing_disabled=True)
        )
        return [decision_for(pause).request for pause in self.result.interruptions]

    def resume(self, approve):
        state = self.result.to_state()
        for pause in self.result.interruptions:
            (state.approve if approve else state.reject)(pause)
        return self.start(state)

    @property
    def heard(self):
        return [item.output for item in self.result.new_items if item.type == "tool_call_output_item"]


class _FakeModel(GenericFakeChatModel):
    def bind_tools(self, tools, **options):
        return self


class LangChain(Scripted):
    def build(self, gate, pay, turns):
        calls = [[{"name": "pay", "args": args, "id": id} for id, args in turn] for turn in turns]
        model = _FakeModel(messages=iter([*(AIMessage("", tool_calls=each) for each in calls), "Done."]))
        middleware = [GateMiddleware(gate, agent="trader")]
        self.agent = create_agent(model, [pay], middleware=middleware, checkpointer=InMemorySaver())

    def start(self, given):
        given = {"messages": [given]} if isinstance(given, str) else given
        self.result = self.agent.invoke(given, {"configurable": {"thread_id": "ticket"}})
        return [pause.value["request"] for pause in self.result.get("__interrupt__", ())]

    def resume(self, approve):
        answer = {"type": "approve" if approve else "reject"}
        return self.start(Command(resume={pause.id: answer for pause in self.result["__interrupt__"]}))

    @property
    def heard(self):
        return [message.text for message in self.result["messages"] if message.type == "tool"]


class PydanticAI(Scripted):
    def build(self, gate, pay, turns):
        parts = [[pydantic_ai.ToolCallPart("pay", args, id) for id, args in turn] for turn in turns]
        steps = iter([*parts, [pydantic_ai.TextPart("Done.")]])
        self.agent = pydantic_ai.Agent(
            FunctionModel(lambda messages, info: pydantic_ai.ModelResponse(next(steps))),
            tools=[pay],
            capabilities=[GateCapability(gate, agent="trader")],
            output_type=[str, pydantic_ai.DeferredToolRequests],
        )

    def start(self, given=None, **options):
        self.result = self.agent.run_sync(given, **options)
        paused = self.result.output
        return [paused.metadata[call.tool_call_id]["request"] for call in getattr(paused, "approvals", ())]

    def resume(self, approve):
        answers = {call.tool_call_id: approve for call in self.result.output.approvals}
        results = pydantic_ai.DeferredToolResults(approvals=answers)
        return self.start(message_history=self.result.all_messages(), deferred_tool_results=results)

    @property
    def heard(self):
        parts = (part for message in self.result.all_messages() for part in message.parts)
        return [part.content for part in parts if part.part_kind == "tool-return"]
