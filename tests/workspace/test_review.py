import pytest

import tieout
from tieout.evidence import keys
from tieout.workspace import reviewing


def test_an_agent_runs_on_until_a_reviewer_suspends_it(any_desk):
    workspace = any_desk.workspace
    caught = [any_desk.reconcile(value=number) for number in range(5)]
    [request] = workspace.requests()
    assert workspace.request(request.id).entries == [verdict.entry for verdict in caught]
    any_desk.move_clock(days=30)
    assert (workspace.agent("trader").status, any_desk.reconcile().status) == ("ACTIVE", "CERTIFIED")

    decided = workspace.approve(request.id, reviewer=any_desk.risk, reason="Five wrong values.")
    assert (decided.status, decided.reviewer, workspace.requests()) == ("approved", "risk", [])
    assert (workspace.agent("trader").status, any_desk.reconcile().status) == ("SUSPENDED", "REJECTED")
    signers = [signature.name for signature in workspace.entry(decided.decided_entry).signatures]
    assert signers == ["reconciler", "attestor", "risk"]

    assert workspace.reinstate("trader", reviewer=any_desk.audit, reason="Fixed.").status == "ACTIVE"
    assert any_desk.reconcile(value=5).request not in (None, request.id)
    assert any_desk.verify().entries["review"] == 2


def test_a_rejected_request_leaves_the_agent_active_and_watched(any_desk):
    request = any_desk.reconcile(value=5).request
    any_desk.workspace.reject(request, reviewer=any_desk.risk, reason="The books were late.")
    agent = any_desk.workspace.agent("trader")
    assert (agent.status, agent.watched) == ("ACTIVE", True)
    with pytest.raises(tieout.InputError, match="already rejected by risk"):
        any_desk.workspace.approve(request, reviewer=any_desk.audit, reason="I disagree.")
    assert any_desk.verify().verified


def test_no_other_key_decides(desk):
    request = desk.reconcile(value=5).request
    services = [tieout.Signer.load(path) for path in desk.folder.glob(".tieout/keys/*.key")]
    posing = tieout.Signer("risk", desk.research.public_key, desk.research._key)
    for signer in (desk.trader, desk.research, *services, keys.generate("risk")[0], posing):
        for decide in (desk.workspace.approve, desk.workspace.reject):
            with pytest.raises(tieout.InputError, match="reviewer"):
                decide(request, reviewer=signer, reason="Because.")
    assert [pending.id for pending in desk.workspace.requests()] == [request]
    desk.workspace.approve(request, reviewer=desk.risk, reason="Wrong.")
    with pytest.raises(tieout.InputError, match="not a reviewer"):
        desk.workspace.reinstate("trader", reviewer=desk.trader, reason="I am fine.")


@pytest.mark.parametrize("reason", ["", " \n", "x" * 4001, "\x1b[2J"], ids=len)
def test_a_decision_needs_a_reason(desk, reason):
    with pytest.raises(tieout.InputError, match="reason"):
        desk.workspace.approve(desk.reconcile(value=5).request, reviewer=desk.risk, reason=reason)
    assert desk.workspace.agent("trader").status == "ACTIVE"


def test_no_name_or_key_holds_two_roles(desk):
    with pytest.raises(tieout.InputError, match="taken by the agent"):
        desk.workspace.add_reviewer("Trader", desk.folder / "other.key")
    with pytest.raises(tieout.InputError, match="already that of trader"):
        desk.workspace.add_reviewer("other", public_key=desk.trader.public_key)
    with pytest.raises(tieout.InputError, match="will not be overwritten"):
        desk.workspace.add_agent("other", desk.folder / "trader.key")
    assert not (desk.folder / "other.key").exists()
    assert [agent.name for agent in desk.workspace.agents()] == ["research", "trader"]


def test_a_decision_covers_only_the_evidence_that_was_seen(any_desk):
    workspace, rounding = any_desk.workspace, any_desk.reconcile(value=1000.55)
    millions = any_desk.reconcile(value=9_000_000)
    ruling = {"reviewer": any_desk.risk, "reason": "Five cents of rounding."}
    for decide in (workspace.approve, workspace.reject):
        with pytest.raises(tieout.InputError, match=rf"nothing was decided.*entry {millions.entry}"):
            decide(rounding.request, seen=rounding.entry, **ruling)
        with pytest.raises(tieout.InputError, match="no evidence"):
            decide(rounding.request, seen=millions.entry + 1, **ruling)
    assert workspace.request(rounding.request).status == "pending"
    decided = workspace.approve(rounding.request, seen=millions.entry, **ruling)
    assert workspace.entry(decided.decided_entry).body["ruling"]["seen"] == millions.entry
    assert any_desk.verify().verified


def test_the_command_that_show_prints_is_refused_once_more_has_joined(desk, cli):
    first = desk.reconcile(value=1000.55)
    assert f"{first.request} --seen {first.entry} " in cli("review", "show", first.request).stdout
    later = desk.reconcile(value=9_000_000)
    command = ["review", "reject", first.request, "--key", "risk.key", "--reason", "Rounding.", "--seen"]
    refused = cli(*command, first.entry)
    assert (refused.exit_code, "nothing was decided" in refused.stderr) == (2, True)
    assert cli(*command, later.entry).exit_code == 0


@pytest.mark.parametrize(
    ("action", "words"),
    [
        ({"tool": "wire", "args": {"memo": "urgent"}}, 'call wire with:\n{\n  "memo": "urgent"\n}'),
        ({"reply": "It is urgent.\x1b[2J"}, 'It wants to reply: "It is urgent.'),
    ],
)
def test_a_held_action_is_shown_in_words(desk, cli, action, words):
    policy = desk.folder / "policy"
    policy.mkdir()
    (policy / "policy.toml").write_text('[[hazard]]\nid = "haste"\nphrases = ["urgent"]\nverdict = "review"')
    held = desk.workspace.gate(policy).conversation("chat-1", agent="trader").check(action)
    shown = cli("review", "show", held.request).stdout
    for part in (words, "In the conversation chat-1", "review  haste", f"ledger show {held.entry}"):
        assert part in shown
    assert "\x1b" not in shown


def test_a_reinstatement_ends_only_the_suspension_that_its_reviewer_saw(desk):
    first = desk.suspend_trader().id
    desk.workspace.reinstate("trader", reviewer=desk.risk, reason="Fixed.")
    second = desk.suspend_trader().id
    with pytest.raises(tieout.InputError, match=f"suspended by request {second}, not by '{first}'"):
        reviewing.reinstate(desk.runtime, "trader", desk.audit, "Fixed.", seen=first)
    assert reviewing.reinstate(desk.runtime, "trader", desk.audit, "Fixed.", seen=second).status == "ACTIVE"
