"""Comparing, verifying and showing receipts, and the examples."""

import datetime as dt
import json
import shutil
from pathlib import Path

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tieout
from support.browser import PHONE, accessibility_faults, chromium, scrolls_sideways
from tieout.drills.receipt import EXITDRILL, TABLES, Coverage, Dimension, Measurement, issue

EXAMPLES = Path(__file__).parents[2] / "examples/drills"
NOON = dt.datetime(2026, 1, 1, 12, tzinfo=dt.UTC)

#: Missing, extra and invalid, for each of five dimensions.
LOSSES = st.lists(st.tuples(*[st.integers(0, 3)] * 3), min_size=5, max_size=5)
SCOPES = st.fixed_dictionaries(
    {"format": st.sampled_from([EXITDRILL, TABLES]), "coverage": st.sampled_from(Coverage)}
)


def receipt(losses, *, format=TABLES, coverage=Coverage.COMPLETE, expected=10, time=NOON, **scope):
    dimensions = tuple(
        Dimension.of(
            name,
            coverage,
            expected=expected,
            exported=expected - missing + extra,
            found=expected - missing,
            restored=expected - missing,
            invalid=invalid,
        )
        for name, (missing, extra, invalid) in zip(EXITDRILL.dimensions, losses, strict=True)
    )
    usual = {"drill_id": "d", "source_system": "s", "baseline_sha256": "a" * 64, "export_sha256": "b" * 64}
    usual |= {"rules_sha256": "c" * 64} if format is TABLES else {}
    return issue(Measurement(format=format, dimensions=dimensions, **usual | scope), time)


@given(LOSSES, LOSSES, SCOPES)
def test_swapping_the_receipts_negates_every_delta(first, second, scope):
    one, other = receipt(first, **scope), receipt(second, **scope)
    forth, back = tieout.compare(one, other), tieout.compare(other, one)
    assert len(forth.dimensions) == 5
    for there, again in zip(forth.dimensions, back.dimensions, strict=True):
        assert there.count_deltas == {count: -delta for count, delta in again.count_deltas.items()}
    rose = any(b[0] > a[0] or b[2] > a[2] for a, b in zip(first, second, strict=True))
    assert forth.loss_signal_increased == rose


@given(
    LOSSES,
    LOSSES,
    st.sampled_from(
        [
            {"drill_id": "other"},
            {"source_system": "other"},
            {"baseline_sha256": "f" * 64},
            {"rules_sha256": "f" * 64},
            {"format": EXITDRILL},
            {"coverage": Coverage.PARTIAL},
            {"expected": 11},
        ]
    ),
)
def test_a_change_of_scope_never_yields_a_delta(first, second, change):
    comparison = tieout.compare(receipt(first), receipt(second, **change))
    assert (comparison.comparable, comparison.dimensions) == (False, [])
    assert comparison.incomparable_reasons and not any(comparison.summary.values())


@given(LOSSES, LOSSES, SCOPES, st.datetimes(timezones=st.just(dt.UTC)))
def test_envelope_times_change_nothing(first, second, scope, time):
    candidate = receipt(second, **scope)
    moved = tieout.compare(receipt(first, time=time, **scope), candidate)
    assert moved == tieout.compare(receipt(first, **scope), candidate)


def drill_prompt(cli, number, *options):
    folder = EXAMPLES / "extraction"
    inputs = [folder / "answers.csv", folder / f"prompt-{number}.jsonl", "--key", "invoice"]
    inputs += options or ["--profile", folder / "invoice.toml"]
    cli("drill", *inputs, "--out", f"{number}.json")
    return inputs


def test_a_mixed_change_fails_only_when_asked_to(cli):
    drill_prompt(cli, 1), drill_prompt(cli, 2)
    done = cli("compare", "1.json", "2.json")
    assert (done.exit_code, "mixed" in done.stdout) == (0, True)
    assert cli("compare", "1.json", "2.json", "--fail-on-loss-signal-increase").exit_code == 1
    assert cli("compare", "1.json", "1.json", "--fail-on-loss-signal-increase").exit_code == 0


def test_a_looser_profile_cannot_pass_for_an_improvement(cli):
    Path("loose.toml").write_text('fields.total = "ignore"')
    drill_prompt(cli, 1), drill_prompt(cli, 2, "--profile", "loose.toml")
    done = cli("compare", "1.json", "2.json", "--fail-on-loss-signal-increase")
    assert (done.exit_code, "rules_sha256_changed" in done.stdout) == (3, True)


def test_a_receipt_is_verified_alone_and_against_its_inputs(cli):
    first, second = drill_prompt(cli, 1), drill_prompt(cli, 2)
    assert cli("receipt", "verify", "1.json").exit_code == 0
    assert cli("receipt", "verify", "1.json", *first).exit_code == 0
    done = cli("receipt", "verify", "1.json", *second)
    assert (done.exit_code, "rows.invalid_count is 2, not 0" in done.stdout) == (1, True)
    Path("1.json").write_text(Path("1.json").read_text().replace('"table-drill"', '"other"'))
    assert cli("receipt", "verify", "1.json").exit_code == 1
    assert cli("compare", "1.json", "2.json").exit_code == 2


def test_a_failed_drill_leaves_the_old_receipt_and_no_input_is_overwritten(cli):
    Path("t.csv").write_text("id\n1\n1\n")
    Path("receipt.json").write_text("old")
    assert cli("drill", "t.csv", "t.csv", "--key", "id", "--out", "receipt.json").exit_code == 2
    assert "already an input" in cli("drill", "t.csv", "t.csv", "--key", "id", "--out", "t.csv").stderr
    assert {path.name: path.read_text() for path in Path().iterdir()} == {
        "t.csv": "id\n1\n1\n",
        "receipt.json": "old",
    }


def test_the_migration_example_loses_a_row_and_what_refers_to_it():
    found = tieout.drill(plan=EXAMPLES / "migration/plan.toml").dimensions
    assert (found["customers"].missing_count, found["customers"].invalid_count) == (1, 0)
    assert (found["order_lines"].restored_count, found["order_lines"].invalid_count) == (3, 1)


@pytest.mark.parametrize(
    "path", ["report.txt", "../outside.txt", "link.txt", "linked/outside.txt", "absolute"]
)
def test_an_attachment_cannot_leave_its_root(tmp_path, path):
    shutil.copytree(EXAMPLES / "exitdrill", tmp_path, dirs_exist_ok=True)
    outside = shutil.copy(tmp_path / "files/report.txt", tmp_path / "outside.txt")
    (tmp_path / "files/link.txt").symlink_to(outside)
    (tmp_path / "files/linked").symlink_to(tmp_path)
    export = json.loads((tmp_path / "export.json").read_text())
    export["attachments"][0]["relative_path"] = str(outside) if path == "absolute" else path
    (tmp_path / "export.json").write_text(json.dumps(export))
    found = tieout.drill(
        tmp_path / "baseline.json", tmp_path / "export.json", attachment_root=tmp_path / "files"
    )
    assert found.dimensions["attachments"].invalid_count == (path != "report.txt")
    assert found.dimensions["permissions"].missing_count == 1


def test_the_reports_keep_text_as_text_and_state_their_limits(cli, tmp_path, missing_program):
    name = "<img src=x onerror=alert(1)>"
    for number, scope in enumerate([{}, {"export_sha256": "e" * 64}, {"expected": 11}]):
        made = receipt([(number, 1, 1)] * 5, drill_id=name, **scope)
        Path(f"{number}.json").write_bytes(msgspec.json.encode(made))
    cli("receipt", "show", "0.json", "--html", "receipt.html")
    cli("compare", "0.json", "1.json", "--html", "change.html")
    cli("compare", "0.json", "2.json", "--html", "incomparable.html")
    with chromium(missing_program) as browser:
        page = browser.new_page(viewport=PHONE, bypass_csp=True)
        for file, charts in [("receipt", 5), ("change", 5), ("incomparable", 0)]:
            page.goto((tmp_path / f"{file}.html").as_uri())
            assert (page.locator(".chart").count(), page.locator("img").count()) == (charts, 0)
            assert name in page.inner_text("main") and "What this does not show" in page.inner_text("main")
            assert (accessibility_faults(page), scrolls_sideways(page)) == ([], False)
