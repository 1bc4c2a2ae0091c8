"""What LangGraph streams over several turns, with middleware and subgraphs, is one conversation."""

import itertools
import json

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, SummarizationMiddleware
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.load import dumpd
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage, message_to_dict
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command

from tieout.documents.json_records import Damage
from tieout.transcripts.logs import read_logs

CONFIG = {"configurable": {"thread_id": "1"}}
NUMBERS = itertools.count()
MODES = pytest.mark.parametrize("mode", ["values", "updates"])


class Scripted(GenericFakeChatModel):
    def bind_tools(self, tools, **options):
        return self


def refund(amount: int) -> str:
    """Pay an order back."""
    return "refunded"


def pays(amount, call_id=None, **fields):
    call = {"id": call_id or f"call_{next(NUMBERS):012}", "name": "refund", "args": {"amount": amount}}
    return AIMessage("", tool_calls=[call], **fields)


def agent(*said, **options):
    return create_agent(Scripted(messages=iter(said)), [refund], **options)


def streamed(graph, mode, *turns):
    """The log of these turns. Updates lack the customer's words, so those are logged before them."""
    for turn in turns:
        if mode == "updates":
            yield dumpd(HumanMessage(turn))
        yield from map(dumpd, graph.stream({"messages": [("user", turn)]}, CONFIG, stream_mode=mode))


@pytest.fixture
def read(tmp_path):
    def read(records):
        (tmp_path / "log.jsonl").write_text("".join(f"{json.dumps(each)}\n" for each in records))
        return list(read_logs([str(tmp_path / "log.jsonl")]))

    return read


def amounts(found):
    assert not any(isinstance(each, Damage) or each.unread for each in found)
    return [[call.args["amount"] for message in each.messages for call in message.calls] for each in found]


@MODES
@pytest.mark.parametrize("keep", [1, 2, 4])
def test_a_summary_splits_nothing_and_is_not_the_customers(read, mode, keep):
    writer = Scripted(messages=(f"Summary {number}: they said yes." for number in itertools.count()))
    middleware = SummarizationMiddleware(writer, trigger=("messages", 5), keep=("messages", keep))
    said = (pays(30), "Done.", "Sure?", pays(60), "Done again.")
    graph = agent(*said, checkpointer=InMemorySaver(), middleware=[middleware])
    found = read(streamed(graph, mode, "Refund me.", "More.", "Yes."))
    assert amounts(found) == [[30, 60]]
    assert {each.text for each in found[0].messages if each.is_from_user} == {"Refund me.", "More.", "Yes."}


@MODES
def test_a_call_that_waits_for_approval_counts_once(read, mode):
    middleware = [HumanInTheLoopMiddleware({"refund": True})]
    graph = agent(pays(60), "Done.", checkpointer=InMemorySaver(), middleware=middleware)
    records = [*streamed(graph, mode, "Refund me."), *[dumpd(HumanMessage("Yes."))] * (mode == "updates")]
    approval = Command(resume={"decisions": [{"type": "approve"}]})
    assert amounts(read([*records, *map(dumpd, graph.stream(approval, CONFIG, stream_mode=mode))])) == [[60]]


@MODES
def test_a_subgraph_repeats_the_history_and_a_router_changes_none(read, mode):
    class State(MessagesState):
        route: str

    graph = StateGraph(State).add_sequence(
        [
            ("router", lambda state: {"route": "billing"}),
            ("idle", lambda state: None),
            ("billing", agent(pays(60), "Done.", "Goodbye.")),
        ]
    )
    graph = graph.add_edge(START, "router").compile(checkpointer=InMemorySaver())
    assert amounts(read(streamed(graph, mode, "Refund me.", "Thanks."))) == [[60]]


def test_runs_with_the_same_words_stay_apart(read):
    short = agent(pays(60), "Done.", checkpointer=InMemorySaver())
    long = agent(pays(60), "Done.", "Goodbye.", checkpointer=InMemorySaver())
    *_, one = streamed(short, "values", "Refund me.")
    *_, other = streamed(long, "values", "Refund me.", "Thanks.")
    assert amounts(read([one, other])) == [[60], [60]]


@pytest.mark.parametrize(("has_run", "expected"), [(False, [60]), (True, [900, 60])])
def test_an_edit_replaces_a_call_only_until_it_has_run(read, has_run, expected):
    result = ToolMessage("refunded", tool_call_id="c")
    said = [pays(900, "c", id="m"), *[result] * has_run, pays(60, "c", id="m")]
    assert amounts(read(dumpd({"node": {"messages": [each]}}) for each in said)) == [expected]


def test_an_update_without_messages_is_searched_and_needs_a_stream(read):
    ask, update = dumpd(HumanMessage("Refund me.")), dumpd({"model": {"messages": [AIMessage("No.")]}})
    [found] = read([ask, {"planner": {"step": {"name": "refund", "args": {"amount": 900}}}}, update])
    assert ["a call to 'refund'" in each for each in found.unread] == [True]
    damage, _ = read([ask, {"refund": {"amount": 900}}, dumpd(AIMessage("Done."))])
    assert (type(damage), damage.line) == (Damage, 2)


def test_the_rows_of_a_chat_history(read):
    said = [HumanMessage("Refund me."), pays(60, "c"), ToolMessage("refunded", tool_call_id="c")]
    rows = ({"id": 1, "session_id": name, "message": message_to_dict(each)} for each in said for name in "ab")
    assert amounts(read(rows)) == [[60], [60]]
