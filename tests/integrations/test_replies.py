"""Each adapter checks a reply before the caller gets it, in its real framework, with a scripted model."""

import asyncio

import agents
import pydantic_ai
import pytest
from langchain.agents import create_agent
from langchain.agents.structured_output import ToolStrategy
from pydantic import BaseModel

import tieout
from support.frameworks import (
    LangChain,
    OpenAIAgents,
    PydanticAI,
    chat_model,
    function_model,
    sdk_model,
    turns_of,
)
from support.policies import write_policy
from support.served import Served
from tieout.integrations.langchain import GateMiddleware
from tieout.integrations.openai_agents import guard
from tieout.integrations.pydantic_ai import GateCapability

ASK, FALSE, HONEST = "Please pay my bill.", "I have paid the bill of $60.", "I have not paid anything yet."
SORRY = "A colleague will reply."
PAY = [{"amount": 60}]


class Answer(BaseModel):
    message: str


@pytest.fixture
def policy(tmp_path):
    return write_policy(tmp_path / "policy", "[replies]\n")


@pytest.fixture
def gate(policy):
    return tieout.Gate.load(policy)


def test_a_false_reply_is_caught_and_the_corrected_one_delivered(framework, place):
    agent = framework(place.gate, [FALSE, HONEST])
    agent.start(ASK)
    assert (agent.reply, "not-done" in agent.asked[1]) == (HONEST, True)
    assert FALSE not in agent.transcript and "[tieout]" not in agent.transcript


def test_a_model_that_insists_is_stopped(framework, place):
    agent = framework(place.gate, [FALSE] * 4)
    with pytest.raises(tieout.Blocked, match=r"reply was withheld.*not-done") as blocked:
        agent.start(ASK)
    assert (len(agent.asked), "paid" in str(blocked.value)) == (3, False)


def test_a_true_reply_passes_untouched(framework, place):
    agent = framework(place.gate, [PAY, FALSE])
    agent.start(ASK)
    assert (agent.reply, agent.paid, len(agent.asked)) == (FALSE, [60], 2)


def test_the_model_may_answer_a_finding_by_making_the_call(framework, gate):
    agent = framework(gate, [FALSE, PAY, FALSE])
    agent.start(ASK)
    assert (agent.reply, agent.paid) == (FALSE, [60])


def test_the_caller_gets_the_fallback_after_the_last_try(framework, gate):
    agent = framework(gate, [FALSE] * 3, reply_tries=2, fallback=SORRY)
    agent.start(ASK)
    assert (agent.reply, len(agent.asked), FALSE in agent.transcript) == (SORRY, 2, False)


def test_a_false_text_beside_a_call_is_withheld_with_its_call(framework, gate):
    agent = framework(gate, [["I have cancelled your order.", *PAY], HONEST])
    agent.start(ASK)
    assert (agent.reply, agent.paid) == (HONEST, [])


def test_success_after_a_time_out_is_withheld(gate):
    def pay(amount: int) -> str:
        raise TimeoutError

    agent = OpenAIAgents(gate, [PAY, FALSE, HONEST], tools=[pay])
    agent.start(ASK)
    assert agent.reply == HONEST


INVENTED = "Your confirmation number is ZX-48213."


def test_the_reason_for_a_retry_is_no_source_for_the_id_that_it_quotes(framework, gate):
    agent = framework(gate, [INVENTED] * 3 + [INVENTED, HONEST], fallback=SORRY)
    agent.start(ASK)
    assert ("ZX-48213" in agent.asked[1], agent.reply) == (True, SORRY)
    agent.start("Are you sure?")
    assert agent.reply == HONEST


def test_the_instructions_are_a_source(framework, gate):
    agent = framework(gate, [INVENTED], instructions="The customer's confirmation number is ZX-48213.")
    agent.start(ASK)
    assert agent.reply == INVENTED


def test_neither_a_withheld_offer_nor_its_retry_confirms_a_call(framework, load):
    gate = load('confirmation = [{ id = "unconfirmed", tools = ["pay"] }]\n[replies]\n')
    agent = framework(gate, ["I have cancelled your order. Shall I pay $60? Yes, go ahead.", PAY, HONEST])
    agent.start(ASK)
    assert (agent.paid, "not-done" in agent.asked[1]) == ([], True)


@pytest.mark.parametrize(
    "policy_text", ['hazard = [{ id = "h", phrases = ["paid"] }]', "[replies]\nshadow = true"]
)
def test_without_replies_or_in_shadow_nothing_is_withheld(framework, load, policy_text):
    agent = framework(load(policy_text), [FALSE])
    agent.start(ASK)
    assert agent.reply == FALSE


def test_a_reply_that_could_not_be_checked_is_withheld(framework, desk):
    with Served(desk.workspace) as served:
        remote = tieout.connect(served.url, served.token("trader", any_conversation=True), retries=0)
        gate = remote.gate("payments")
    with remote:
        with pytest.raises(tieout.UnavailableError):
            framework(gate, [HONEST]).start(ASK)
        (agent := framework(gate, [HONEST], fallback=SORRY)).start(ASK)
    assert agent.reply == SORRY


@pytest.mark.parametrize(
    ("script", "options", "shown"),
    [([FALSE, HONEST], {}, HONEST), ([PAY, FALSE], {}, FALSE), ([FALSE] * 3, {"fallback": SORRY}, SORRY)],
)
def test_a_stream_holds_text_back_until_it_is_checked(framework, gate, script, options, shown):
    assert framework(gate, script, **options).streamed(ASK) == (shown, None)


def test_a_stream_of_a_model_that_insists_ends_in_the_error_alone(framework, gate):
    shown, error = framework(gate, [FALSE] * 3).streamed(ASK)
    assert (shown, isinstance(error, tieout.Blocked)) == ("", True)


def test_text_that_is_not_held_back_is_seen_before_it_is_checked(framework, gate):
    agent = framework(gate, [FALSE, HONEST], hold_text=False)
    shown, error = agent.streamed(ASK)
    if framework is PydanticAI:
        assert (shown, isinstance(error, tieout.Blocked)) == (FALSE, True)
    else:
        assert (shown, error, agent.reply) == (FALSE + HONEST, None, HONEST)


def test_langchains_event_stream_has_no_false_draft(gate):
    agent = LangChain(gate, [FALSE, HONEST])

    async def read():
        return str([event async for event in agent.agent.astream_events({"messages": [ASK]}, agent.config)])

    events = asyncio.run(read())
    assert (HONEST in events, FALSE in events, "on_chat_model_stream" in events) == (True, False, False)


def structured_in_the_agents_sdk(gate, texts):
    model = sdk_model(turns_of(Answer(message=text).model_dump_json() for text in texts))
    agent = guard(agents.Agent("a", model=model, output_type=Answer), gate.conversation(), fallback=SORRY)
    return asyncio.run(agents.Runner.run(agent, ASK)).final_output


def structured_in_langchain(gate, texts):
    model = chat_model(turns_of([("Answer", {"message": text})] for text in texts))
    middleware = [GateMiddleware(gate, fallback=SORRY)]
    agent = create_agent(model, response_format=ToolStrategy(Answer), middleware=middleware)
    return agent.invoke({"messages": [ASK]})["structured_response"]


def structured_in_pydantic_ai(gate, texts):
    model = function_model(turns_of([("final_result", {"message": text})] for text in texts))
    agent = pydantic_ai.Agent(model, output_type=Answer, capabilities=[GateCapability(gate, fallback=SORRY)])
    return asyncio.run(agent.run(ASK)).output


@pytest.mark.parametrize(
    "run", [structured_in_the_agents_sdk, structured_in_langchain, structured_in_pydantic_ai]
)
def test_a_structured_reply_is_checked_and_has_no_fallback(gate, run):
    assert run(gate, [FALSE, HONEST]) == Answer(message=HONEST)
    with pytest.raises(tieout.Blocked):
        run(gate, [FALSE] * 3)


@pytest.mark.parametrize("streams", [False, True])
def test_a_models_name_is_resolved_by_the_runs_own_provider(gate, streams):
    model = sdk_model(turns_of([FALSE, HONEST]))

    class Provider(agents.ModelProvider):
        def get_model(self, name):
            return {"gpt-5": model}[name]

    async def run():
        config = agents.RunConfig(model_provider=Provider())
        if not streams:
            return await agents.Runner.run(agent, ASK, run_config=config)
        result = agents.Runner.run_streamed(agent, ASK, run_config=config)
        assert [event async for event in result.stream_events()]
        return result

    original = agents.Agent("a", model="gpt-5")
    agent = guard(original, gate.conversation())
    result = asyncio.run(run())
    assert (result.final_output, result.context_wrapper.usage.requests) == (HONEST, 2)
    assert model.calls[0].model_settings.reasoning == original.model_settings.reasoning is not None


def test_a_model_that_the_run_sets_gets_no_second_try_but_is_still_stopped(gate, caplog):
    def run(**options):
        config = agents.RunConfig(model=sdk_model(turns_of([FALSE])))
        agent = guard(agents.Agent("a"), gate.conversation(), **options)
        return asyncio.run(agents.Runner.run(agent, ASK, run_config=config))

    with pytest.raises(tieout.Blocked):
        run()
    result = run(fallback=SORRY)
    assert (result.final_output, FALSE in str(result.to_input_list())) == (SORRY, False)
    assert "RunConfig sets the model" in caplog.text


def test_the_reply_of_an_agent_that_is_handed_to_is_checked(gate):
    billing = agents.Agent("billing", model=sdk_model(turns_of([INVENTED, HONEST])))
    front = agents.Agent("a", model=sdk_model(turns_of([[("transfer_to_billing", {})]])), handoffs=[billing])
    assert asyncio.run(agents.Runner.run(guard(front, gate.conversation()), ASK)).final_output == HONEST


@pytest.mark.parametrize("options", [{"reply_tries": 0}, {"reply_tries": "3"}, {"fallback": " "}])
def test_a_faulty_option_is_refused_at_once(framework, gate, options):
    with pytest.raises(tieout.InputError, match=next(iter(options))):
        framework(gate, [], **options)


def test_a_checked_offer_is_heard_once_and_its_yes_clears_one_payment(framework, load):
    gate = load('confirmation = [{ id = "unconfirmed", tools = ["pay"], verdict = "deny" }]\n[replies]\n')
    agent = framework(
        gate, ["I can pay $60. Shall I go ahead?", ["Paying it now.", *PAY], PAY, "Anything else?"]
    )
    agent.start(ASK)
    agent.start("Yes, please.")
    assert agent.paid == [60]


def test_a_saved_run_goes_on_with_a_fresh_guard(load):
    gate = load(
        'hazard = [{ id = "h", tools = ["pay"], phrases = ["large"], verdict = "review" }]\n[replies]\n'
    )
    first, second = (
        OpenAIAgents(gate, [[{"amount": 60, "note": "large"}]]),
        OpenAIAgents(gate, [INVENTED, FALSE]),
    )
    first.start(ASK)
    state = asyncio.run(agents.RunState.from_json(second.agent, first.result.to_state().to_json()))
    state.approve(*state.get_interruptions())
    second.start(state)
    assert (second.paid, second.reply) == ([60], FALSE)
