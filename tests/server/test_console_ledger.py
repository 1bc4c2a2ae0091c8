"""Search, the page of rules and an auditor's downloads, in real Chromium."""

import shlex
import threading
import zipfile
from contextlib import contextmanager

import pytest

from support.browser import PHONE, accessibility_faults, scrolls_sideways
from support.policies import call, write_policy


@pytest.fixture
def page(served, visit):
    return visit(served.url, served.token("books", "auditor"))


@contextmanager
def being_written_to(desk):
    stop = threading.Event()

    def write():
        while not stop.wait(0.01):
            desk.reconcile()

    writer = threading.Thread(target=write)
    writer.start()
    try:
        yield
    finally:
        stop.set()
        writer.join()


def download(page, role, name, folder):
    with page.expect_download() as started:
        page.get_by_role(role, name=name).click()
    started.value.save_as(folder / started.value.suggested_filename)


def run_shown_command(page, cli, evidence):
    done = cli(*shlex.split(page.locator("pre", has_text=f"verify {evidence}").inner_text())[1:])
    assert (done.exit_code, done.stdout.split()[0]) == (0, "VERIFIED"), done.output


def test_each_download_verifies_by_its_command_while_the_ledger_grows(desk, page, cli, tmp_path):
    first = desk.reconcile()
    page.goto("/ledger")
    with being_written_to(desk):
        download(page, "link", "Download audit.zip", tmp_path)
        zipfile.ZipFile(tmp_path / "audit.zip").extractall(tmp_path)
        run_shown_command(page, cli, "ledger.jsonl")
        kept = (tmp_path / "checkpoint.txt").read_text()
        assert int(kept.split()[1]) == len((tmp_path / "ledger.jsonl").read_bytes().splitlines())

        later = desk.reconcile()
        page.get_by_label("The text of your checkpoint").fill(kept.strip())
        for entry in ("", first.entry, later.entry):
            page.get_by_label("Entry number").fill(str(entry))
            download(page, "button", "Download bundle.json", tmp_path)
            run_shown_command(page, cli, "bundle.json")

        page.goto(f"/ledger/{first.entry}")
        download(page, "link", "with its proof", tmp_path)
        run_shown_command(page, cli, "bundle-")


def test_what_is_no_checkpoint_is_refused_and_stays_in_the_form(page):
    page.goto("/ledger")
    page.get_by_label("The text of your checkpoint").fill("checkpoint.txt")
    page.get_by_role("button", name="Download bundle.json").click()
    assert "not a checkpoint" in page.get_by_role("alert").inner_text()
    assert page.get_by_label("The text of your checkpoint").input_value() == "checkpoint.txt"


def test_search_finds_what_the_pages_show(desk, page):
    wrong = desk.reconcile(value=5)
    conversation = desk.workspace.gate("payments").conversation("ticket-4182", agent="research")
    held = conversation.check(call("wire_money") | {"text": "urgent"})
    reason = "It was wrong. " * 40 + "Zanzibar"
    ruling = desk.workspace.approve(wrong.request, reviewer=desk.risk, reason=reason).decided_entry
    page.goto("/ledger")
    searches = {"A-1": wrong.entry, "Catastrophic": wrong.entry, "zanzibar": ruling, reason: ruling}
    for words, entry in (searches | dict.fromkeys(["wire_money", "ticket-4182", "Held"], held.entry)).items():
        page.get_by_label("Words").fill(words)
        with page.expect_navigation():
            page.keyboard.press("Enter")
        assert page.locator("tbody td:first-child").all_inner_texts() == [f"#{entry}"], words


def test_the_rules_that_fire_most_come_first_over_every_version(desk, served, page):
    def say(text, times=1):
        gate = desk.workspace.gate("payments")
        for _ in range(times):
            gate.check({"agent": "trader", "text": text})

    def rows(period):
        page.goto(f"/rules?period={period}")
        return [row.split()[:7] for row in page.locator("tbody tr").all_inner_texts()]

    say("urgent", 2)
    settings = desk.folder / "payments/policy.toml"
    trial = '[{ id = "trial", phrases = ["free"], shadow = true }, { id = "urgent"'
    write_policy(settings.parent, settings.read_text().replace('[{ id = "urgent"', trial))
    served._server.policies.reload()
    say("urgent and free")
    say("free", 3)
    assert rows("day") == [
        ["trial", "payments", "4", "0", "0", "4", "0"],
        ["urgent", "payments", "3", "0", "3", "0", "0"],
    ]
    assert "payments: budget" in page.inner_text("main")
    assert "tieout.toml" not in page.inner_text("main")
    assert accessibility_faults(page) == []
    page.set_viewport_size(PHONE)
    assert not scrolls_sideways(page)
    page.get_by_role("link", name="trial").click()
    assert page.locator("tbody tr").count() == 4

    desk.move_clock(hours=25)
    page.goto("/")
    page.get_by_label("Your token").fill(served.token("other", "auditor"))
    with page.expect_navigation():
        page.keyboard.press("Enter")
    assert (len(rows("day")), len(rows("week"))) == (0, 2)


def test_erased_entries_and_their_requests_still_have_pages(desk, page, cli):
    policy = write_policy(
        desk.folder / "rush", 'hazard = [{ id = "rush", phrases = ["rush"], verdict = "review" }]'
    )
    held = desk.workspace.gate(policy).check(call("ship", note="rush") | {"agent": "trader"})
    approved = desk.workspace.approve(held.request, reviewer=desk.risk, reason="Go on.")
    suspension = desk.suspend_trader()
    page.goto("/rules")
    assert "A policy that is not under [policies]" in page.inner_text("main")
    assert cli("erase", "--before", "2999-01-01", "--key", "risk.key", "--reason", "Due.").exit_code == 0

    entries = [f"/ledger/{index}" for index in (held.entry, approved.decided_entry, suspension.entry)]
    for path in [f"/requests/{held.request}", f"/requests/{suspension.id}", *entries]:
        assert page.goto(path).status == 200
        assert "A reviewer had it erased" in page.inner_text("main")
        assert "this reply" not in page.inner_text("main")  # What was held is not known any more.
    for path in ("/", "/ledger", "/agents/trader", f"/ledger/{suspension.decided_entry + 1}"):
        assert page.goto(path).status == 200
