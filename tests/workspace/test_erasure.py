"""After an erasure the text is nowhere, and the ledger still verifies."""

import base64
import json
import re
import signal
import subprocess
import sys
from contextlib import closing, suppress

import msgspec
import pytest
import sqlalchemy

import tieout
from support.desk import TRUE_STATE, Desk
from support.feed import serve
from support.forger import Forger
from support.jobs import Jobs
from support.policies import answered, call, made, outcome, write_policy
from tieout.evidence import signing
from tieout.evidence.kinds.erasure import ErasureOrder, Remains, chained
from tieout.evidence.kinds.kind import Trace
from tieout.store import reconciliations, tables
from tieout.workspace.access import tokens
from tieout.workspace.ledger import exports
from tieout.workspace.notices import Courier

STREET = "17 Müllerweg"
POLICY = """
budget = [{ id = "cap", tools = ["pay"], sum = "amount", limit = 100 }]
sequence = [{ id = "disputed", tools = ["refund"], not_after = ["dispute"] }]
hazard = [{ id = "rush", phrases = ["rush"], verdict = "review" }]
origin = [{ id = "known", tools = ["ship"], args = ["to"], records = ["look"] }]
[replies]
"""


@pytest.fixture
def shop(tmp_path, database_url):
    """The street stands in every place that can hold it."""
    with closing(Jobs(tmp_path, database_url)) as desk:
        workspace = desk.workspace
        desk.gate = workspace.gate(write_policy(tmp_path / "shop", POLICY))
        chat = desk.gate.conversation("ticket-1", agent="trader")
        chat.add([{"role": "user", "content": f"Ship it to {STREET}, please."}])
        chat.add([made("look", {"customer": 7}), answered({"customer": 7, "street": STREET})])
        chat.check(call("pay", amount=70, customer=7, note=STREET), key="retried")
        chat.check(call("dispute", customer=7))
        held = chat.check(call("ship", to=STREET, customer=7, note="rush"))
        workspace.approve(held.request, reviewer=desk.risk, reason=f"{STREET} is right.")
        chat.reply(f"I have shipped it to {STREET}.")
        desk.change_books(f"update accounts set owner = '{STREET}' where id = 'A-1'")
        desk.claimed = desk.trader.sign(desk.claim(owner=STREET))
        workspace.reconcile(desk.claimed)
        desk.run(lambda task: task.answer(TRUE_STATE | {"owner": STREET}, desk.trader), input=STREET)
        desk.suspend_trader()
        workspace.reinstate("trader", reviewer=desk.audit, reason="It is mended.")
        desk.other = desk.gate.conversation("ticket-2", agent="trader").check(call("pay", amount=1)).entry
        assert workspace.entries(search="müllerweg")
        yield desk


@pytest.fixture
def erase(cli):
    def run(*selector, key="risk.key", code=0):
        done = cli("erase", *selector, "--key", key, "--reason", "A customer asked.", "--json")
        assert done.exit_code == code, done.stderr
        return json.loads(done.stdout) if done.stdout else done.stderr

    return run


def holds(data, word=b"llerweg"):
    """Plainly, in any case, or in base64 at any depth."""
    if word in data.lower():
        return True
    for run in re.findall(rb"[A-Za-z0-9+/]{24,}", data):
        with suppress(ValueError):
            if holds(base64.b64decode(run[: len(run) // 4 * 4]), word):
                return True
    return False


def places_with(desk, word=b"llerweg"):
    with desk.runtime.database.reading() as db:
        rows = {name: db.execute(table.select()).all() for name, table in tables.metadata.tables.items()}
    found = {name for name, table in rows.items() if holds(repr(table).encode(), word)}
    files = [desk.export(), *desk.folder.glob("store.db*")]
    return found | {file.name for file in files if holds(file.read_bytes(), word)}


@pytest.mark.parametrize("selector", [("--containing", "17  MÜLLERWEG"), ("--before", "2999-01-01")])
def test_the_text_is_gone_and_the_ledger_still_verifies(shop, erase, cli, selector):
    checkpoint = shop.workspace.checkpoint()
    assert places_with(shop) >= {"entries", "entry_words", "memories", "notices", "requests", "tasks"}
    planned = erase(*selector, "--dry-run")
    assert shop.workspace.checkpoint() == checkpoint

    done = erase(*selector)
    assert (done["entries"], done["kept"]) == (planned["entries"], [])
    assert places_with(shop) == set()
    verification = shop.verify(checkpoint)
    assert (verification.verified, verification.erased) == (True, len(done["entries"]))
    assert erase(*selector)["erasure"] is None

    # The workspace goes on, and erasing has freed nothing.
    chat = shop.gate.conversation("ticket-1", agent="trader")
    assert [outcome(chat.check(call("pay", amount=amount))) for amount in (31, 30)] == ["deny: cap", "allow"]
    assert outcome(chat.check(call("refund"))) == "deny: disputed"
    assert chat.reply("Is there anything else?")
    assert "was erased" in shop.workspace.reconcile(shop.claimed).reason
    assert shop.suspend_trader().status == "approved"
    assert shop.verify(checkpoint).verified
    for request in shop.workspace.requests(None):
        assert cli("review", "show", request.id).exit_code == 0
    assert "was erased by entry" in cli("ledger", "show", done["entries"][0]).stdout
    assert cli("ledger", "bundle", done["entries"][0]).exit_code == 2
    assert not json.loads(cli("policy", "recompute", "--json").stdout)["different"]


@pytest.mark.parametrize("selector", [("--conversation", "ticket-1"), ("--subject", "customer=7")])
def test_a_conversation_goes_and_others_stay(shop, erase, selector):
    done = erase(*selector)
    assert shop.other not in done["entries"]
    assert places_with(shop) & {"memories", "conversations", "answers"} == set()
    assert {shop.workspace.entry(index).kind for index in done["entries"]} == {"gate", "review"}
    assert shop.verify().verified


def test_a_subject_takes_its_claims_and_tasks_and_leaves_the_agents_status(shop, erase):
    shop.suspend_trader()
    erase("--subject", "account=A-1")
    assert (shop.client.tasks(), shop.workspace.agent("trader").status) == ([], "SUSPENDED")
    shop.reinstate_trader()
    assert shop.verify().entries["review"] == 5


def test_the_name_of_a_call_without_arguments_goes_and_its_doubt_stays(desk, erase):
    chat = desk.workspace.gate(write_policy(desk.folder / "shop", POLICY)).conversation("c", agent="trader")
    chat.add([{"role": "assistant", "tool_calls": [{"id": "c1", "name": "müllerweg.pay"}]}, answered()])
    erase("--containing", "müllerweg")
    assert (places_with(desk), outcome(chat.check(call("pay", amount=1)))) == (
        set(),
        "review: unread-history",
    )


def test_a_search_names_the_conversations_that_may_hold_more(shop, erase, cli):
    assert erase("--subject", "customer=7", "--dry-run")["conversation_ids"] == ["ticket-1"]
    said = cli("erase", "--containing", STREET, "--key", "risk.key", "--reason", "A customer asked.").stdout
    assert "Found in the conversations: ticket-1\n" in said
    assert erase("--conversation", "ticket-1")["entries"]
    assert cli("policy", "recompute").stdout.count("not checked") == 1


def test_what_must_stay_is_kept_and_named(desk, erase):
    pending = desk.reconcile(value=5, owner=STREET)
    desk.put_profile(f'name = "other"\nsource.connection = "books"\nsource.query = "select 1"\n# {STREET}\n')
    tieout.Worker(desk.workspace, {}).submit("trader", "account", {"account": "A-1"}, input=STREET, id="open")
    done = erase("--containing", STREET, code=3)
    assert [kept["reason"] for kept in done["kept"]] == [
        f"it is evidence for request {pending.request}, which is pending",
        "no profile entry can be erased",
        "task open has not ended",
    ]
    assert (done["entries"], desk.workspace.entry(pending.entry).fault) == ([], None)


def test_a_subject_in_a_tokens_context_is_named_as_kept(desk, erase):
    tokens.add(desk.runtime, "trader", context={"customer": 7})
    [kept] = erase("--subject", "customer=7", code=3)["kept"]
    assert kept["reason"] == "no token entry can be erased"


def test_a_notice_that_is_on_its_way_does_not_bring_the_text_back(desk, erase):
    held = desk.workspace.gate(write_policy(desk.folder / "shop", POLICY)).check(
        call("pay", amount=1, note=f"rush to {STREET}") | {"agent": "trader"}
    )
    desk.workspace.reject(held.request, reviewer=desk.risk, reason="No.")

    def erase_meanwhile(_):
        erase("--containing", STREET)
        return 200, b""

    with serve(erase_meanwhile) as (address, _):
        assert Courier(desk.runtime.database, [f"json://{address}/?rto=300"]).deliver()
    assert "notices" not in places_with(desk)


def test_the_words_that_a_pending_request_rests_on_stay_too(desk, erase):
    rule = 'confirmation = [{ id = "ask", tools = ["ship"], verdict = "review" }]'
    chat = desk.workspace.gate(write_policy(desk.folder / "ask", rule)).conversation("c", agent="trader")
    chat.add([{"role": "user", "content": f"I live at {STREET}."}])
    first, second = (chat.check(call("ship", parcel=number)) for number in (1, 2))
    desk.workspace.reject(first.request, reviewer=desk.risk, reason="No.")
    kept = erase("--conversation", "c", code=3)["kept"]
    assert [each["entry"] for each in kept] == [first.entry, second.entry]
    assert desk.verify().verified


def test_an_escalation_goes_with_the_faults_that_it_holds(tmp_path, erase):
    desk = Desk(tmp_path, settings='repeat_offenders = { faults = 2, within = "1h" }\n')
    with desk.workspace as workspace:
        desk.reconcile(note=STREET)
        desk.reconcile(note="old")
        assert erase("--containing", STREET, code=3)["entries"] == []
        workspace.approve(workspace.requests()[0].id, reviewer=desk.risk, reason="Twice is enough.")
        assert len(erase("--containing", STREET)["entries"]) == 2
        assert (places_with(desk), desk.verify().erased) == (set(), 2)


def test_the_retention_period_says_what_is_due(desk, erase):
    desk.move_clock(days=-40)
    old = desk.reconcile().entry
    desk.move_clock(days=40)
    desk.reconcile()
    assert "retention" in erase(code=2)
    desk.config.write_text(f'{desk.config.read_text()}retention = "30d"\n')
    assert erase()["entries"] == [old]


def test_only_a_reviewer_erases_and_the_reason_may_not_hold_the_text(desk, erase):
    desk.reconcile(note=STREET)
    assert "only a reviewer erases" in erase("--containing", STREET, key="trader.key", code=2)
    assert "would put it back" in erase("--containing", "customer", code=2)
    assert "is empty" in erase("--containing", " ", code=2)
    assert "give one of" in erase("--containing", "a", "--before", "2020-01-01", code=2)


def test_the_database_refuses_every_other_change(any_desk, erase):
    kept, gone = any_desk.reconcile().entry, any_desk.reconcile(note=STREET).entry
    erase("--containing", STREET)
    remains = sqlalchemy.select(tables.entries.c.envelope).where(tables.entries.c.position == gone)
    for index, values in (
        (kept, {"summary": "(erased)", "envelope": remains.scalar_subquery()}),
        (gone, {"agent": "x"}),
    ):
        with (
            pytest.raises(tieout.UnavailableError, match="append-only"),
            any_desk.runtime.database.writing() as db,
        ):
            db.execute(tables.entries.update().where(tables.entries.c.position == index).values(values))


def test_an_export_that_an_erasure_overtakes_is_refused(desk, erase, monkeypatch):
    desk.reconcile(note=STREET)
    monkeypatch.setattr(exports, "_PAGE", 1)
    lines = exports.ledger_lines(desk.runtime)
    next(lines)
    erase("--containing", STREET)
    with pytest.raises(tieout.UnavailableError, match="export it again"):
        list(lines)


KILLED = """
import os, signal, sys
from tieout.cli.main import main
from tieout.store import database, erasure
owner = erasure if sys.argv[1] == "erase_tasks" else database.Database
setattr(owner, sys.argv[1], lambda *_: os.kill(os.getpid(), signal.SIGKILL))
main(["erase", "--containing", "llerweg", "--key", "risk.key", "--reason", "Asked."])
"""


@pytest.mark.parametrize(("step", "is_done"), [("erase_tasks", False), ("compact", True)])
def test_a_kill_leaves_all_of_it_done_or_none(shop, erase, step, is_done):
    before = places_with(shop)
    assert subprocess.run([sys.executable, "-c", KILLED, step], cwd=shop.folder).returncode == -signal.SIGKILL
    in_tables = places_with(shop) & tables.metadata.tables.keys()
    assert in_tables == (set() if is_done else before & tables.metadata.tables.keys())
    assert (shop.verify().verified, bool(shop.verify().erased)) == (True, is_done)
    erase("--containing", STREET)
    assert places_with(shop) == set()


@pytest.fixture
def forged(desk):
    """Removes an entry's content, with an erasure that is signed as asked, or with none."""
    certified, pending = desk.reconcile().entry, desk.reconcile(value=5)

    def verify(index=certified, signer=desk.risk, trace=None, signed=None, extra=None, **changes):
        forger = Forger(desk)
        remains = Remains(len(forger.statements), trace or Trace("trader"))
        fields = {"origin": forger.origin, "index": remains.erasure, "reviewer": "risk", "reason": "Asked."}
        order = ErasureOrder(
            **fields | {"entries": [index], "remains": chained("", index, remains)} | changes
        )
        if signer:
            signature = signing.sign_erasure(signer, msgspec.structs.replace(order, **signed or {}))
            forger.append("erasure", {"order": order, "signed": signature})
        lines = forger.lines()
        lines[index]["envelope"] = msgspec.to_builtins(remains.envelope()) | (extra or {})
        verify.bundle = desk.workspace.bundle(index) | {"entry": lines[index]}
        return forger.verify(lines)

    verify.certified, verify.pending = certified, pending
    return verify


def test_content_that_no_reviewer_erased_fails_verification(desk, forged):
    assert forged().erased == 1
    assert "only the whole ledger" in tieout.verify(forged.bundle, desk.workspace.trust()).reason
    unexplained = forged(signer=None)
    assert (unexplained.bad_entry, unexplained.reason) == (
        forged.certified,
        "its content is gone, and no erasure names it",
    )
    request = forged.pending.request
    refusals = {
        "trusted as agent, not as reviewer": {"signer": desk.trader},
        "the reviewer signed another erasure": {"signed": {"entries": []}},
        "ordered for another ledger": {"origin": "elsewhere"},
        "the erasure gives no reason": {"reason": " "},
        "not those that the reviewer erased": {"entries": [], "remains": ""},
        "no key entry may be erased": {"index": 1},
        "holds more than an erased entry does": {"extra": {"signatures": [{"keyid": "", "sig": "AA=="}]}},
        f"request {request}, which was pending": {
            "index": forged.pending.entry,
            "trace": Trace("trader", request),
        },
    }
    for reason, forgery in refusals.items():
        assert reason in forged(**forgery).reason


def test_a_claim_that_is_erased_while_it_is_sent_again_is_rejected(postgres, tmp_path, erase, monkeypatch):
    desk, latest = Desk(tmp_path, postgres.new_database()), reconciliations.latest
    envelope = desk.trader.sign(desk.claim(owner=STREET))

    def read_and_then_erase(db, claim_ids):
        found = latest(db, claim_ids)
        monkeypatch.setattr(reconciliations, "latest", latest)
        assert erase("--containing", STREET, "--config", desk.config, key=tmp_path / "risk.key")["entries"]
        return found

    with desk.workspace:
        desk.change_books(f"update accounts set owner = '{STREET}'")
        assert desk.workspace.reconcile(envelope).status == "CERTIFIED"
        monkeypatch.setattr(reconciliations, "latest", read_and_then_erase)
        again = desk.workspace.reconcile(envelope)
    assert (again.status, again.reason.endswith("a claim that was erased")) == ("REJECTED", True)
