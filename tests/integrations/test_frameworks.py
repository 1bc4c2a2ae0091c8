"""Each adapter in its real framework, with a scripted model."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import agents
import pytest
from langchain_core.messages import AIMessage
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode

import tieout
from support.served import Served
from tieout.integrations.langchain import GateMiddleware
from tieout.integrations.openai_agents import guard

EXAMPLES = Path(__file__).parents[2] / "examples/frameworks"
LARGE = {"amount": 70, "note": "large"}


def test_an_allowed_call_runs_and_a_denial_goes_back_to_the_model(framework, place):
    agent = framework(place.gate, [[{"amount": 60}], [{"amount": 60}], [{"amount": 40}]])
    assert (agent.start("Pay my bills."), agent.paid) == ([], [60, 40])
    assert agent.heard[1] == "Denied: That is too much. (budget: 60 + 60 = 120; the limit is 100)"


def test_a_held_call_pauses_and_runs_once_when_approved(framework, place):
    agent = framework(place.gate, [[LARGE], [{"amount": 30}], [{"amount": 1}]])
    [request] = agent.start("Pay my bills.")
    assert agent.paid == []
    place.approve(request)
    assert (agent.resume(approve=True), agent.paid) == ([], [70, 30])


def test_a_rejected_call_does_not_run_and_takes_no_share(framework, place):
    agent = framework(place.gate, [[LARGE], [{"amount": 100}]])
    agent.start("Pay my bills.")
    assert (agent.resume(approve=False), agent.paid) == ([], [100])


def test_with_a_workspace_the_frameworks_approval_is_not_a_reviewers(framework, desk):
    agent = framework(desk.workspace.gate("payments"), [[LARGE]])
    agent.start("Pay my bills.")
    agent.resume(approve=True)
    assert (agent.paid, len(desk.workspace.requests())) == ([], 1)


def test_parallel_calls_are_each_checked(framework, place):
    agent = framework(place.gate, [[{"amount": 40}] * 4])
    agent.start("Pay my bills.")
    assert agent.paid == [40, 40]
    assert sorted(text.split()[0] for text in agent.heard) == ["Denied:", "Denied:", "Paid", "Paid"]


def test_a_held_call_does_not_make_its_neighbour_run_twice(framework, place):
    agent = framework(place.gate, [[{"amount": 30}, LARGE]])
    [request] = agent.start("Pay my bills.")
    place.approve(request)
    agent.resume(approve=True)
    assert sorted(agent.paid) == [30, 70]


def test_the_gate_hears_the_conversation(framework, place):
    agent = framework(place.gate, [[{"amount": 1}]])
    agent.start("Pay it right now!")
    assert (agent.paid, "The customer presses." in agent.heard[0]) == ([], True)


def test_no_tool_runs_while_tieout_cannot_be_reached(framework, desk):
    with Served(desk.workspace) as served:
        remote = tieout.connect(served.url, served.token("trader", any_conversation=True), retries=0)
        agent = framework(remote.gate("payments"), [[{"amount": 1}]])
    with remote:
        agent.start("Pay my bills.")
    assert (agent.paid, agent.heard) == ([], ["Not run, because tieout could not check this call."])


def test_the_middleware_fits_langgraphs_own_tool_node(policy):
    def pay(amount: int) -> str:
        """Pay an amount."""
        return "Paid."

    node = ToolNode([pay], wrap_tool_call=GateMiddleware(tieout.Gate.load(policy)).wrap_tool_call)
    graph = StateGraph(MessagesState).add_node("tools", node).add_edge(START, "tools").compile()
    calls = [{"name": "pay", "args": {"amount": 60}, "id": id} for id in "ab"]
    results = graph.invoke({"messages": [AIMessage("", tool_calls=calls)]})["messages"][1:]
    assert sorted(message.status for message in results) == ["error", "success"]


def test_a_hosted_tool_is_refused_unless_named_as_unchecked(policy):
    agent, conversation = (
        agents.Agent("a", tools=[agents.WebSearchTool()]),
        tieout.Gate.load(policy).conversation(),
    )
    with pytest.raises(tieout.InputError, match="web_search"):
        guard(agent, conversation)
    assert guard(agent, conversation, unchecked=["web_search"]).tools == agent.tools


def test_the_examples_run():
    with ThreadPoolExecutor() as pool:
        commands = [[sys.executable, example] for example in EXAMPLES.glob("with_*.py")]
        printed = list(pool.map(subprocess.check_output, commands))
    assert [b"paused: Held" in each and each.endswith(b"Refunded 200 on A-7.\n") for each in printed] == [
        True
    ] * 3
