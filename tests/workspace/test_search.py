from concurrent.futures import ThreadPoolExecutor

import pytest

import tieout
from support.policies import call, write_policy
from tieout.workspace.ledger import indexing


def test_entries_by_agent_status_time_and_words(any_desk):
    find = any_desk.workspace.entries
    early = any_desk.reconcile()
    any_desk.move_clock(days=2)
    logged, late = any_desk.reconcile(note="old"), any_desk.reconcile()

    def found(**filters):
        return [listing.index for listing in find(**filters)]

    assert found(agent="trader", kind="verdict") == [late.entry, logged.entry, early.entry]
    assert found(agent="research", kind="verdict") == []
    assert found(status="logged") == found(search="TRADER logged") == [logged.entry]
    assert found(status="CERTIFIED", since=logged.time) == [late.entry]
    assert found(status="CERTIFIED", until=logged.time[:10]) == [early.entry]
    assert found(search="%") == found(search="\x00'") == []


def test_pages_cover_a_history_once_while_it_grows(any_desk):
    expected = [any_desk.reconcile().entry for _ in range(7)][::-1]
    seen, before = [], None
    while page := any_desk.workspace.entries(agent="trader", kind="verdict", before=before, limit=3):
        seen += [listing.index for listing in page]
        before = seen[-1]
        any_desk.reconcile()
    assert seen == expected


@pytest.mark.parametrize(
    "filters", [{"agent": "tradr"}, {"status": "CERTIFED"}, {"since": "03/04/2026"}, {"limit": 0}]
)
def test_a_mistyped_filter_is_not_a_clean_record(desk, filters):
    with pytest.raises(tieout.InputError):
        desk.workspace.entries(**filters)


def test_words_are_found_wherever_a_reviewer_would_look(any_desk):
    write_policy(
        any_desk.folder / "rules", 'hazard = [{ id = "rush", phrases = ["now"], verdict = "review" }]'
    )
    conversation = any_desk.workspace.gate(any_desk.folder / "rules").conversation("Tür-7", agent="research")
    held = conversation.check(call("ship", pad="x " * 200, to='"Große" Straße\x00') | {"text": "Now!"})
    logged, wrong = any_desk.reconcile(note="old"), any_desk.reconcile(value=5)
    reason = " ".join(f"w{number}" for number in range(800))
    ruling = any_desk.workspace.reject(wrong.request, reviewer=any_desk.risk, reason=reason).decided_entry
    expected = {
        "TÜR-7": [held.entry],
        'ship "grosse" STRASSE': [held.entry],
        "Awaiting a decision": [held.entry],
        "a-1": [wrong.entry, logged.entry],
        "account=A-1 Warning": [logged.entry],
        "Wrong claim catastrophic": [wrong.entry],
        reason: [ruling],
        "ship catastrophic": [],
    }
    for words, indexes in expected.items():
        assert [each.index for each in any_desk.workspace.entries(search=words)] == indexes, words[:40]
    with pytest.raises(tieout.InputError, match="at most"):
        any_desk.workspace.entries(search="x" * 9000)


def test_a_damaged_entry_is_found_by_its_summary_and_spoils_no_search(desk):
    damaged, sound = desk.reconcile(value=5), desk.reconcile()
    with desk.runtime.database.writing() as db:
        db.exec_driver_sql("drop trigger entries_no_update")
        db.exec_driver_sql(f"update entries set envelope = x'ff00' where position = {damaged.entry}")
    found = {
        words: [each.index for each in desk.workspace.entries(search=words)] for words in ("A-1", "must")
    }
    assert found == {"A-1": [sound.entry], "must": [damaged.entry]}


def test_searches_at_the_same_time_index_each_entry_once(any_desk, monkeypatch):
    monkeypatch.setattr(indexing, "_BATCH", 3)
    any_desk.workspace.reconcile_many([any_desk.trader.sign(any_desk.claim()) for _ in range(30)])
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: len(any_desk.workspace.entries(search="A-1")), range(4))) == [30] * 4
