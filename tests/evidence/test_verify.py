import base64
import copy
import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tieout
from support.desk import Desk
from tieout.errors import EvidenceError
from tieout.evidence import checkpoints, dsse
from tieout.evidence.kinds.review import REVIEW, Choice, Review, Ruling
from tieout.store import registry


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def audit(request, tmp_path_factory):
    url = request.getfixturevalue("postgres").new_database() if request.param == "postgres" else None
    desk = Desk(tmp_path_factory.mktemp("audit"), url)
    with desk.workspace as workspace:
        desk.reconcile()
        workspace.reconcile({})
        workspace.rotate_key("attestor")
        desk.suspend_trader()
        workspace.reinstate("trader", reviewer=desk.audit, reason="Fixed.")
        data, trust, checkpoint = desk.export().read_bytes(), workspace.trust(), workspace.checkpoint()
        bundle = workspace.bundle(6, since=checkpoint)

    def verify(content, held=checkpoint):
        if isinstance(content, list):  # A line that is spelt as in an export is read by another route.
            spaced, compact = (verify(spelt(content, marks), held) for marks in (None, (",", ":")))
            assert (spaced.verified, spaced.bad_entry) == (compact.verified, compact.bad_entry)
            return compact
        (desk.folder / "copy.jsonl").write_bytes(content)
        return tieout.verify(desk.folder / "copy.jsonl", trust, held)

    lines = [json.loads(line) for line in data.splitlines()]
    return SimpleNamespace(
        data=data, lines=lines, trust=trust, bundle=bundle, checkpoint=checkpoint, verify=verify
    )


def spelt(lines, separators):
    return "".join(f"{json.dumps(line, separators=separators)}\n" for line in lines).encode()


def places(value):
    """Every container and key in a JSON value."""
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(item, dict | list):
            yield from places(item)


def change_a_field(data, document):
    container, key = data.draw(st.sampled_from(list(places(document))))
    old = container[key]
    if isinstance(old, dict | list) or data.draw(st.integers(0, 9)) == 9:
        del container[key]
    elif isinstance(old, int):
        container[key] += data.draw(st.sampled_from([-1, 1, 2**64]))
    else:
        at = data.draw(st.integers(0, len(old) - 1) | st.integers(max(0, len(old) - 4), len(old) - 1))
        container[key] = (
            old[:at] + data.draw(st.sampled_from("01aA-_=é\ud800").filter(old[at].__ne__)) + old[at + 1 :]
        )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_ledger_verifies_however_it_was_saved(audit, encoding):
    assert audit.verify(audit.lines).sound == len(audit.lines)
    windows = audit.checkpoint.replace("\n", "\r\n")
    assert audit.verify(audit.data.decode().replace("\n", "\r\n").encode(encoding), windows).verified


def test_what_follows_the_closing_checkpoint_is_named_for_what_it_is(audit):
    assert "malformed" in audit.verify(audit.data + b"{oops\n").reason
    assert "after the closing checkpoint" in audit.verify(audit.data + b"{}\n").reason


@given(st.binary(max_size=40))
def test_base64_is_read_in_both_alphabets_with_or_without_padding(data):
    for text in (base64.b64encode(data).decode(), base64.urlsafe_b64encode(data).decode()):
        assert dsse.from_base64(text) == dsse.from_base64(text.rstrip("=")) == data


@pytest.mark.parametrize(
    "text", ["A===", "====", "AA=A", "=AAA", "AA==AAAA", "AAA\n", "AAAé", "AAA\ud800", "A"]
)
def test_damaged_base64_is_refused(text):
    with pytest.raises(EvidenceError, match="damaged base64"):
        dsse.from_base64(text)


@settings(max_examples=250)
@given(st.data())
def test_changing_any_field_of_any_entry_fails_at_that_entry(audit, data):
    lines = copy.deepcopy(audit.lines)
    index = data.draw(st.integers(0, len(lines) - 1))
    change_a_field(data, lines[index])
    result = audit.verify(lines)
    assert not result.verified
    closing_changed = lines[-1].get("checkpoint") != audit.checkpoint
    assert result.bad_entry == result.sound == index or closing_changed


@given(st.data(), st.sampled_from(["drop", "swap", "repeat"]), st.booleans())
def test_dropping_swapping_or_repeating_entries_fails(audit, data, how, renumber):
    lines = copy.deepcopy(audit.lines)
    first, second = data.draw(st.lists(st.integers(0, len(lines) - 1), min_size=2, max_size=2, unique=True))
    if how == "drop":
        del lines[first]
    elif how == "swap":
        lines[first], lines[second] = lines[second], lines[first]
    else:
        lines.insert(second, dict(lines[first]))
    if renumber:
        lines = [line | {"index": index} for index, line in enumerate(lines)]
    assert not audit.verify(lines).verified


@given(st.data())
def test_a_cut_off_export_never_passes_even_without_a_checkpoint(audit, data):
    line_ends = [at + 1 for at, byte in enumerate(audit.data[:-1]) if byte == 10]
    end = data.draw(st.integers(0, len(audit.data) - 2) | st.sampled_from(line_ends))
    assert not audit.verify(audit.data[:end], None).verified


def test_text_that_another_reader_could_take_for_the_content_fails(audit):
    for extra in (b'{"index":7,"index"', b'{"note":"approved","index"'):
        assert audit.verify(audit.data.replace(b'{"index"', extra, 1)).bad_entry == 0


@settings(max_examples=200)
@given(st.data())
def test_changing_any_field_of_a_bundle_fails(audit, data):
    bundle = copy.deepcopy(audit.bundle)
    del bundle["consistency"]
    assert tieout.verify(bundle, audit.trust).verified
    change_a_field(data, bundle)
    assert not audit.verify([bundle], None).verified


def test_only_the_given_keys_are_trusted_and_each_in_its_role(audit, desk):
    assert not tieout.verify(
        audit.bundle, desk.workspace.trust() | {"origin": audit.trust["origin"]}
    ).verified
    swap = {"reconciler": "attestor", "attestor": "reconciler"}
    keys = [key | {"role": swap.get(key["role"], key["role"])} for key in audit.trust["keys"]]
    assert (
        "trusted as attestor, not as reconciler"
        in tieout.verify(audit.bundle, audit.trust | {"keys": keys}).reason
    )
    with pytest.raises(tieout.InputError, match="listed twice"):
        tieout.verify(audit.bundle, audit.trust | {"keys": audit.trust["keys"] + keys})


def test_a_checkpoint_exposes_an_operator_who_holds_every_key(desk, tmp_path_factory):
    desk.workspace.close()
    backup = shutil.copytree(desk.folder, tmp_path_factory.mktemp("backup"), dirs_exist_ok=True)
    desk.reconcile(value=5)
    held, trust, export = desk.workspace.checkpoint(), desk.workspace.trust(), backup / "ledger.jsonl"
    with tieout.open(backup) as restored:
        restored.export_ledger(export)
        assert tieout.verify(export, trust).verified
        assert "the tail was deleted" in tieout.verify(export, trust, held).reason
        restored.reconcile_many([desk.trader.sign(desk.claim()) for _ in range(2)])
        restored.export_ledger(export)
        result = tieout.verify(export, trust, held)
        assert (result.sound, result.reason[:21]) == (0, "history was rewritten")
        assert "history was rewritten" in tieout.verify(restored.bundle(since=held), trust, held).reason
        with pytest.raises(tieout.UnavailableError, match="--since"):
            tieout.verify(restored.bundle(), trust, held)


def test_a_suspension_lifted_behind_the_ledgers_back_shows(desk):
    desk.suspend_trader()
    with desk.runtime.database.writing() as db:
        registry.set_standing(db, "trader", watched=False, suspended_by=None)
    verdict = desk.reconcile()
    result = desk.verify()
    assert (result.bad_entry, result.reason) == (
        verdict.entry,
        "trader was suspended, and its claim was not rejected",
    )


def test_a_suspension_without_the_attestors_request_shows(desk):
    with desk.runtime.recording() as recording:
        names = {"origin": recording.registry.origin, "agent": "trader", "reviewer": "risk"}
        ruling = Ruling(request="r1", choice=Choice.APPROVE, reason="On a whim.", **names)
        recording.append(REVIEW, Review(ruling=ruling, method="token", credential="t"), "")
    assert desk.verify().reason == "it decides request r1, which was not pending"


def test_proofs_and_exports_come_from_one_snapshot_while_others_write(any_desk):
    workspace, trust, held = any_desk.workspace, any_desk.workspace.trust(), any_desk.workspace.checkpoint()
    with ThreadPoolExecutor(2) as pool:
        writes = [pool.submit(any_desk.reconcile) for _ in range(100)]
        while not writes[-1].done():
            bundle = workspace.bundle(since=held)
            assert tieout.verify(bundle, trust, held).verified
            assert checkpoints.stated_size(bundle["checkpoint"]) == bundle["entry"]["index"] + 1
            held = bundle["checkpoint"]
        assert any_desk.verify(held).verified
