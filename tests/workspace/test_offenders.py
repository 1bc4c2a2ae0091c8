"""Repeat offenders: when a request opens, and what `verify` refuses of a forged one."""

import json
from base64 import b64decode

import pytest
from msgspec.structs import replace

import tieout
from support.desk import Desk
from support.policies import call, write_policy
from tieout.evidence import keys, signing
from tieout.evidence.entries import (
    PAYLOAD_TYPE,
    Predicate,
    envelope_digest,
    stored_statement,
    write_statement,
)
from tieout.evidence.kinds.escalation import ESCALATION, Escalation, FaultLimit
from tieout.evidence.kinds.kind import FaultKind
from tieout.evidence.trust import Role
from tieout.store import ledger

POLICY = """
hazard = [
  { id = "secret", phrases = ["secret"] },
  { id = "urgent", phrases = ["urgent"], verdict = "review" },
  { id = "trial", phrases = ["trial"], shadow = true },
]
"""
THREE = 'repeat_offenders = { faults = 3, within = "1h" }\n'


@pytest.fixture
def desk_of(tmp_path):
    made = []

    def make(settings, database=None, policy=POLICY):
        write_policy(tmp_path / "policy", policy)
        made.append(Desk(tmp_path, database, settings))
        return made[-1]

    yield make
    for desk in made:
        desk.workspace.close()


def act(desk, note="secret", agent="trader"):
    return desk.workspace.gate(desk.folder / "policy").check(call("send", note=note) | {"agent": agent}).entry


def suspensions(desk):
    return [request for request in desk.workspace.requests() if request.kind == "suspension"]


def test_it_is_off_by_default(desk_of):
    desk = desk_of("")
    for _ in range(5):
        act(desk)
    assert suspensions(desk) == []


def test_the_fault_that_reaches_the_limit_opens_a_request_and_only_a_person_suspends(desk_of, database_url):
    desk = desk_of(THREE, database_url)
    faults = [act(desk), desk.reconcile(note="old").entry]
    act(desk, "urgent"), act(desk, "trial"), act(desk, agent="research"), desk.reconcile()
    assert suspensions(desk) == []
    faults.append(act(desk))

    [request] = suspensions(desk)
    assert request.summary == "3 faults within 1 hour: 2 denials, 1 LOGGED verdict"
    assert desk.workspace.request(request.id).entries == [*faults, request.entry]
    assert [signature.role for signature in desk.workspace.entry(request.entry).signatures] == [
        "reconciler",
        "attestor",
    ]
    assert desk.workspace.agent("trader").status == "ACTIVE"
    desk.workspace.approve(request.id, reviewer=desk.risk, reason="Again and again.")
    assert desk.workspace.agent("trader").status == "SUSPENDED"
    assert desk.verify().entries["escalation"] == 1
    assert desk.verify().verified


def test_old_faults_and_kinds_that_are_not_named_do_not_count(desk_of):
    desk = desk_of('repeat_offenders = { faults = 2, within = "1h", count = ["logged"] }')
    desk.reconcile(note="old")
    desk.move_clock(minutes=61)
    act(desk), act(desk), desk.reconcile(note="old")
    assert suspensions(desk) == []
    desk.reconcile(note="old")
    assert len(suspensions(desk)) == 1


def test_a_batch_escalates_and_later_evidence_joins_the_pending_request(desk_of):
    desk = desk_of(THREE)
    desk.workspace.reconcile_many([desk.trader.sign(desk.claim(note="old")) for _ in range(7)])
    wrong = desk.reconcile(value=5)
    [request] = suspensions(desk)
    assert wrong.request == request.id
    kinds = [desk.workspace.entry(index).kind for index in desk.workspace.request(request.id).entries]
    assert kinds == 2 * [*3 * ["verdict"], "escalation"] + ["verdict"]
    assert desk.verify().verified


def test_a_reinstated_agent_starts_afresh_and_its_refusals_while_suspended_do_not_count(desk_of):
    desk = desk_of(THREE)
    act(desk), act(desk), desk.suspend_trader()
    act(desk), act(desk), act(desk)
    desk.workspace.reinstate("trader", reviewer=desk.risk, reason="Its prompt was mended.")
    act(desk), act(desk)
    assert suspensions(desk) == []
    act(desk)
    assert len(suspensions(desk)) == 1
    assert desk.verify().verified


def test_asking_again_after_a_reviewer_refused_a_call_is_no_fault(desk_of):
    desk = desk_of(THREE)
    desk.workspace.reject(f"r{act(desk, 'urgent')}", reviewer=desk.risk, reason="It can wait.")
    for _ in range(3):
        act(desk, "urgent")
    assert suspensions(desk) == []


def test_a_reviewer_sees_each_fault_and_an_auditor_needs_only_the_one_entry(desk_of, cli):
    desk = desk_of(THREE)
    said = {"conversation": "chat-42", "sentence": "The note says old."}
    act(desk), act(desk), desk.workspace.reconcile(desk.trader.sign(desk.claim(note="old") | said))
    [request] = suspensions(desk)
    shown = cli("review", "show", request.id).stdout
    for words in (
        "Suspend trader?",
        "limit of 3 faults within 1 hour",
        "secret",
        "chat-42",
        "The note says old.",
    ):
        assert words in shown
    (desk.folder / "bundle.json").write_text(cli("ledger", "bundle", request.entry).stdout)
    assert tieout.verify(desk.folder / "bundle.json", desk.workspace.trust()).verified


def test_false_replies_are_counted_apart_from_other_denials(desk_of, cli):
    setting = 'repeat_offenders = { faults = 2, within = "1h", count = ["false-reply"] }'
    desk = desk_of(setting, policy=f"{POLICY}[replies]")
    chat = desk.workspace.gate(desk.folder / "policy").conversation("chat-1", agent="trader")
    chat.add([{"role": "user", "content": "Cancel order A-1041."}])
    act(desk), chat.reply("That is a secret."), chat.reply("I've cancelled order A-1041.")
    assert suspensions(desk) == []
    chat.reply("Order A-1041 has been cancelled.")
    assert [request.summary for request in suspensions(desk)] == ["2 faults within 1 hour: 2 false replies"]
    assert desk.verify().verified
    assert json.loads(cli("policy", "recompute", "--json").stdout)["same"] == 4


def test_a_claim_without_its_words_is_signed_as_before(desk):
    payload = json.loads(b64decode(desk.trader.sign(desk.claim())["payload"]))
    assert list(payload) == ["agent", "id", "time", "profile", "subject", "state"]


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ('faults = 0, within = "1h"', "faults"),
        ('faults = 101, within = "1h"', "faults"),
        ("faults = 3", "within"),
        ("faults = 3, within = 0", "must be more than 0"),
        ('faults = 3, within = "soon"', "not a length of time"),
        ('faults = 3, within = "1h", count = ["denials"]', "count"),
    ],
)
def test_a_faulty_setting_is_refused_with_its_line(tmp_path, setting, message):
    (tmp_path / "tieout.toml").write_text(f"repeat_offenders = {{ {setting} }}\n")
    with pytest.raises(tieout.InputError, match=rf"tieout.toml:1.*{message}"):
        tieout.open(tmp_path, create=True)


def stored(desk, index):
    with desk.runtime.reading() as view:
        return ledger.get(view.db, index)


def escalate(desk, faults, /, *, agent="trader", request=None, **limit):
    """Append an escalation of these entries, or of those at these indexes."""
    held = tuple(stored(desk, fault) if isinstance(fault, int) else fault for fault in faults)
    limit = FaultLimit(**{"faults": len(held), "seconds": 3600.0, "count": tuple(FaultKind)} | limit)
    with desk.runtime.recording() as recording:
        body = Escalation(
            agent=agent, request=request or f"r{recording.next_index}", limit=limit, faults=held
        )
        return recording.append(ESCALATION, body, "forged")


def never_appended(desk):
    """A denial that the reconciler's key signed for a place where the ledger has another entry."""
    entry = stored(desk, act(desk))
    signed = stored_statement(entry).predicate
    predicate = Predicate(signed.origin, 1, signed.previous, signed.time, signed.body)
    with desk.runtime.recording() as recording:
        envelope = keys.seal(
            recording._signer(Role.RECONCILER), PAYLOAD_TYPE, write_statement("gate", predicate)
        )
    return replace(entry, index=1, envelope=envelope, digest=envelope_digest(envelope))


def an_hour_ago(desk):
    index = act(desk)
    desk.move_clock(minutes=61)
    return index


def counted_before(desk):
    faults = [act(desk)]
    return escalate(desk, faults, request=f"r{escalate(desk, faults)}")


def before_a_reinstatement(desk):
    faults = [act(desk)]
    desk.suspend_trader()
    desk.workspace.reinstate("trader", reviewer=desk.risk, reason="Its prompt was mended.")
    return escalate(desk, faults)


SEEN_IN_THE_ENTRY = {
    "too few": (lambda d: escalate(d, [act(d)], faults=2), "its limit is 2"),
    "one twice": (lambda d: escalate(d, 2 * [act(d)]), "not different"),
    "a later one": (lambda d: escalate(d, [replace(stored(d, act(d)), index=99)]), "earlier entries"),
    "altered": (lambda d: escalate(d, [replace(stored(d, act(d)), digest="0" * 64)]), "match its digest"),
    "allowed": (lambda d: escalate(d, [act(d, "trial")]), "no fault"),
    "certified": (lambda d: escalate(d, [d.reconcile().entry]), "no fault"),
    "a key's entry": (lambda d: escalate(d, [0]), "no fault"),
    "another kind": (lambda d: escalate(d, [act(d)], count=("false-reply",)), "no fault of a kind"),
    "another agent's": (lambda d: escalate(d, [act(d, agent="research")]), "another agent"),
    "too old": (lambda d: escalate(d, [an_hour_ago(d)]), "older than"),
}
SEEN_IN_THE_LEDGER = {
    "never appended": (lambda d: escalate(d, [never_appended(d)]), "not this ledger's"),
    "counted before": (counted_before, "no longer counts"),
    "before a reinstatement": (before_a_reinstatement, "no longer counts"),
    "suspended": (lambda d: escalate(d, [act(d), d.suspend_trader()][:1]), "already suspended"),
    "a second request": (lambda d: escalate(d, [act(d), d.reconcile(value=5)][:1]), "already had a pending"),
}


@pytest.mark.parametrize("name", SEEN_IN_THE_ENTRY)
def test_the_attestor_refuses_a_forged_escalation(desk_of, name):
    forge, reason = SEEN_IN_THE_ENTRY[name]
    with pytest.raises(tieout.TieoutError, match=reason):
        forge(desk_of(""))


@pytest.mark.parametrize("name", SEEN_IN_THE_ENTRY | SEEN_IN_THE_LEDGER)
def test_verify_refuses_it_even_with_both_signatures(desk_of, monkeypatch, name):
    def sign_blindly(envelope, signer, trust, profiles):
        return keys.countersign(signer, envelope, trust.open(envelope, PAYLOAD_TYPE, [Role.RECONCILER])[0])

    desk, (forge, reason) = desk_of(""), (SEEN_IN_THE_ENTRY | SEEN_IN_THE_LEDGER)[name]
    monkeypatch.setattr(signing, "attest", sign_blindly)
    index, result = forge(desk), desk.verify()
    assert (result.verified, result.bad_entry) == (False, index)
    assert reason in result.reason
