import pytest

import tieout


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
