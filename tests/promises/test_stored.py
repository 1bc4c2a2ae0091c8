"""What users stored with any release opens whole in this one. `make_stored.py` wrote each folder."""

import json
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from alembic import command

import tieout
from support.desk import TRUE_STATE, Desk
from support.policies import call, outcome
from tieout.values import timestamps
from tieout.workspace.access import tokens

STORED = Path(__file__).with_name("stored")
#: Workspaces under a policy whose rules remember, with an escalation and an erasure.
WITH_MEMORY = sorted(STORED.glob("*-memory"))
with_memory = pytest.mark.parametrize("release", WITH_MEMORY, ids=lambda folder: folder.name)


@pytest.fixture(params=sorted(set(STORED.iterdir()) - set(WITH_MEMORY)), ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture
def restored(release, database_url, tmp_path, monkeypatch, request):
    """A copy of the release's workspace, in the folder where `cli` runs."""
    kind = "sqlite" if database_url.startswith("sqlite") else "postgres"
    shutil.copytree(release / kind, tmp_path, dirs_exist_ok=True)
    if kind == "postgres":
        restore = request.getfixturevalue("postgres").programs / "pg_restore"
        subprocess.run(
            [restore, "--no-owner", "-1", "-d", database_url, tmp_path / "database.dump"], check=True
        )
        monkeypatch.setenv("TIEOUT_DATABASE_URL", database_url)
    with tieout.open(tmp_path) as workspace:
        yield workspace


@pytest.mark.parametrize("evidence", ["ledger.jsonl", "bundle.json"])
def test_exported_evidence_verifies(release, evidence):
    folder = release / "sqlite"
    verification = tieout.verify(folder / evidence, folder / "trust.json", folder / "checkpoint.txt")
    assert verification.verified
    lines = [json.loads(line) for line in (folder / evidence).read_text().splitlines()]
    assert verification.entries == Counter(line.get("entry", line)["kind"] for line in lines)


def test_a_workspace_opens_whole_and_goes_on(restored, tmp_path, cli):
    trader, risk = (tieout.Signer.load(tmp_path / f"{name}.key") for name in ("trader", "risk"))
    restored.export_ledger(tmp_path / "again.jsonl")
    assert (tmp_path / "again.jsonl").read_bytes() == (tmp_path / "ledger.jsonl").read_bytes()
    assert restored.reconcile((tmp_path / "claim.json").read_text()).entry == 6
    assert tokens.authenticate(restored._runtime, (tmp_path / "risk.token").read_text()).name == "risk"
    assert json.loads(cli("policy", "recompute", "--json").stdout)["same"] == 2

    held, suspension = restored.requests()
    for request in (held, suspension):
        restored.approve(request.id, reviewer=risk, reason="It is still right.")
    assert restored.agent("research").status == "SUSPENDED"
    conversation = restored.gate("payments").conversation("kept", agent="trader")
    assert conversation.check(call("wire", urgent=True)).request == held.id
    assert [conversation.check(call("pay", amount=amount)).allowed for amount in (31, 30)] == [False, True]
    assert (
        tieout.Worker(restored, {"trader": lambda task: task.answer(TRUE_STATE, trader)})
        .run("waiting")
        .passed
    )

    restored.export_ledger(tmp_path / "later.jsonl")
    assert tieout.verify(
        tmp_path / "later.jsonl", tmp_path / "trust.json", tmp_path / "checkpoint.txt"
    ).verified


def test_search_covers_the_entries_of_a_release(restored):
    assert {each.kind for each in restored.entries(search="kept")} == {"gate"}
    assert 6 in [each.index for each in restored.entries(search="account=A-1 certified")]


def test_a_receipt_still_comes_out_of_its_inputs(release):
    again = tieout.drill(plan=release / "drill/plan.toml")
    assert tieout.Receipt.load(release / "drill/receipt.json").payload == again.payload


def test_a_database_at_the_first_migration_is_brought_up_to_date(tmp_path, database_url, monkeypatch):
    upgrade = command.upgrade
    with monkeypatch.context() as patch:
        patch.setattr(command, "upgrade", lambda config, _: upgrade(config, "0001"))
        desk = Desk(tmp_path, database_url)
        with desk.workspace:
            verdict = desk.reconcile()
    with tieout.open(tmp_path) as workspace:
        assert workspace.entry(verdict.entry).verdict == verdict
        assert tokens.add(workspace._runtime, "risk")[0].role == "reviewer"


def test_what_a_release_stored_can_be_erased(restored, tmp_path, cli):
    done = cli("erase", "--before", "2999-01-01", "--key", "risk.key", "--reason", "It is due.", "--json")
    erased = json.loads(done.stdout)
    assert (done.exit_code, erased["conversations"]) == (3, 1)  # Two requests are pending, and a task waits.
    restored.export_ledger(tmp_path / "later.jsonl")
    verification = tieout.verify(
        tmp_path / "later.jsonl", tmp_path / "trust.json", tmp_path / "checkpoint.txt"
    )
    assert verification.verified
    assert verification.erased == len(erased["entries"]) > 0
    conversation = restored.gate("payments").conversation("kept", agent="trader")
    assert [conversation.check(call("pay", amount=amount)).allowed for amount in (31, 30)] == [False, True]


@with_memory
def test_an_escalation_and_an_erasure_verify(release, restored, tmp_path, cli):
    restored.export_ledger(tmp_path / "again.jsonl")
    assert (tmp_path / "again.jsonl").read_bytes() == (tmp_path / "ledger.jsonl").read_bytes()
    found = tieout.verify(tmp_path / "ledger.jsonl", tmp_path / "trust.json", tmp_path / "checkpoint.txt")
    assert (found.verified, found.erased) == (True, 1)
    assert [found.entries[kind] for kind in ("verdict", "escalation", "erasure")] == [1, 1, 1]
    assert (restored.requests()[0].kind, restored.requests()[0].agent) == ("suspension", "research")
    assert [each.kind for each in restored.entries(search="kept")].count("gate") == 3
    recomputed = json.loads(cli("policy", "recompute", "--json").stdout)
    assert (recomputed["same"], recomputed["different"]) == (5, [])


@with_memory
def test_rules_go_on_from_what_they_remembered(release, restored):
    then = timestamps.parse(restored.entries(limit=1)[0].time)
    restored._runtime.clock = lambda: then  # The budget's window must not have passed.
    assert [(use.rule, use.used) for use in restored.limits("payments")] == [("daily", 70)]
    conversation = restored.gate("payments").conversation("kept", agent="trader")
    mails = (call("send_email", to=to) for to in ("ana@example.com", "eve@example.com"))
    assert [outcome(conversation.check(mail)) for mail in mails] == ["allow", "deny: known-recipient"]
    replies = (f"I have refunded ${amount}.00." for amount in (30, 55))
    assert [outcome(conversation.reply(text)) for text in replies] == ["allow", "deny: misreported"]
    again = conversation.check(call("refund", order="A-7", amount=31))
    assert {finding.rule for finding in again.findings if not finding.shadow} == {"daily", "ask-first"}
