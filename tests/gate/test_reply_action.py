"""A reply as an action, wherever the gate runs."""

import json

import pytest

import tieout
from support.desk import Desk
from support.policies import call, outcome, write_policy
from support.served import Served

HAZARD = 'hazard = [{ id = "promise", phrases = ["guaranteed"] }]\n'


def test_a_reply_meets_the_hazard_and_drift_rules(gate_of):
    gate = gate_of(
        HAZARD + 'drift = [{ id = "rude", phrases = ["idiot"], window = 2, min_messages = 2, share = 1 }]'
    )
    assert outcome(gate.check({"reply": "It is guaranteed."})) == "deny: promise"
    chat = gate.conversation()
    assert [outcome(chat.reply(text)) for text in ("You idiot.", "Idiot!")] == ["allow", "deny: rude"]
    assert chat.reply("")


def test_a_list_of_allowed_tools_says_nothing_against_a_reply_but_logic_does(gate_of):
    gate = gate_of(
        'facts.file = "facts.json"',
        files={"facts.json": {"entities": {"ACME": {"halted": True}}}},
        policy='allow if input.tool == "look"',
        logic='deny contains {"rule": "halted"} if { input.reply; input.entities[_].halted }',
    )
    assert outcome(gate.check({"reply": "Hello."})) == "allow"
    assert outcome(gate.check({"reply": "Buy ACME."})) == "deny: halted"
    assert outcome(gate.check({"text": "Buy ACME."})) == "deny: not-allowed"


@pytest.mark.parametrize(
    ("action", "message"),
    [
        ({"reply": True}, "reply: expected the text"),
        ({"reply": ["Hello."]}, "reply: expected the text"),
        ({"reply": "Hello.", "tool": "pay"}, "cannot have a 'tool'"),
        ({"reply": "Hello.", "text": "Bye."}, "cannot have a 'text'"),
        ({"replies": "Hello."}, "reply"),
    ],
)
def test_a_faulty_reply_is_refused(gate_of, action, message):
    with pytest.raises(tieout.InputError, match=message):
        gate_of(HAZARD).check(action)


def test_a_subclass_that_knows_nothing_of_replies_gets_them_as_actions():
    class Own(tieout.Conversation):
        add = sync = record = None

        def check(self, action, *, call_id=None, approved=False):
            return action

    assert Own().reply("Hello.") == {"reply": "Hello."}


def test_a_workspace_records_a_reply_with_its_words_and_conversation(desk, cli, tmp_path):
    chat = desk.workspace.gate(write_policy(tmp_path / "policy", HAZARD)).conversation("c-1", agent="trader")
    said, done = chat.reply("It is guaranteed."), chat.check(call("look"))
    reply, other = (desk.workspace.entry(decision.entry).body for decision in (said, done))
    assert (reply["action"]["reply"], reply["action"]["text"]) == (True, "It is guaranteed.")
    assert reply["conversation"] == "c-1"
    assert list(other["action"]) == ["agent", "tool", "args", "text", "context", "now"]
    assert json.loads(cli("policy", "recompute", "--json").stdout)["same"] == 2


def test_an_agent_checks_its_replies_through_a_server(tmp_path):
    write_policy(tmp_path / "policy", HAZARD)
    desk = Desk(tmp_path, settings='policies.words = "policy"\n')
    with desk.workspace, Served(desk.workspace) as served:
        gate = served.connect("trader").gate("words")
        assert outcome(gate.conversation().reply("It is guaranteed.")) == "deny: promise"
        assert desk.workspace.entry(gate.check({"reply": "Hello."}).entry).body["action"]["reply"] is True


def test_a_policy_s_cases_may_be_replies(cli, tmp_path):
    case = (
        '[[case]]\nname = "a promise"\naction.reply = "Guaranteed!"\nverdict = "deny"\nrules = ["promise"]\n'
    )
    write_policy(tmp_path / "policy", HAZARD, files={"tests.toml": case})
    assert cli("policy", "test", "policy").exit_code == 0
    assert cli("gate", "policy", "-", stdin='{"reply": "Guaranteed!"}').exit_code == 1
