"""Rotation, revocation and key services."""

import nacl.signing
import pytest

import tieout
from support.desk import Desk
from tieout.evidence import dsse


def states(desk, name):
    return [key.state for key in desk.workspace.keys() if key.name == name]


def test_an_agents_key_goes_from_pending_to_archived(any_desk):
    desk, workspace, old = any_desk, any_desk.workspace, any_desk.trader
    bundle = workspace.bundle(desk.reconcile().entry)
    key = workspace.rotate_key("trader", desk.folder / "new.key", pending=True)
    new = desk.trader = tieout.Signer.load(desk.folder / "new.key")
    assert desk.reconcile().reason == "this key of trader is pending"

    workspace.activate_key(key.id)
    desk.move_clock(hours=23)
    desk.trader = old
    assert (states(desk, "trader"), desk.reconcile().status) == (["deprecated", "active"], "CERTIFIED")
    desk.move_clock(hours=2)
    assert (states(desk, "trader"), desk.reconcile().status) == (["archived", "active"], "REJECTED")
    desk.move_clock(hours=-25)
    assert desk.reconcile().reason == "this key of trader is archived"
    desk.trader = new
    assert desk.reconcile().status == "CERTIFIED"
    assert desk.verify().verified
    assert tieout.verify(bundle, workspace.trust()).verified


def test_a_reviewers_old_key_decides_nothing_after_its_grace(desk):
    desk.workspace.rotate_key("risk", desk.folder / "new.key")
    desk.suspend_trader()
    desk.move_clock(hours=25)
    with pytest.raises(tieout.InputError, match="archived"):
        desk.workspace.reinstate("trader", reviewer=desk.risk, reason="Fixed.")
    desk.workspace.reinstate("trader", reviewer=tieout.Signer.load(desk.folder / "new.key"), reason="Fixed.")
    assert desk.verify().verified


@pytest.mark.parametrize("service", ["reconciler", "attestor"])
def test_a_service_key_rotates_under_a_running_process_even_if_lost(any_desk, service):
    desk = any_desk
    desk.reconcile()
    checkpoint, old_trust = desk.workspace.checkpoint(), desk.workspace.trust()
    [old] = [key for key in desk.workspace.keys() if key.name == service]
    desk.runtime.service_keys.path(old.id).unlink()
    with tieout.open(desk.folder) as other:
        new = other.rotate_key(service)
    desk.move_clock(days=2)
    assert new.id in [signature.key for signature in desk.workspace.entry(desk.reconcile().entry).signatures]
    assert desk.verify(checkpoint).verified
    assert f"unknown {service} key" in tieout.verify(desk.export(), old_trust).reason


def test_a_revoked_key_ends_at_once_and_its_evidence_warns(any_desk):
    any_desk.reconcile()
    any_desk.workspace.revoke_key(any_desk.trader.key_id, reason="It was in a log.")
    assert any_desk.reconcile().reason == "this key of trader is revoked"
    result = any_desk.verify()
    assert result.verified
    assert ["key of trader that signed here was revoked" in warning for warning in result.warnings] == [True]
    with pytest.raises(tieout.InputError, match="only a pending key"):
        any_desk.workspace.activate_key(any_desk.trader.key_id)


def test_a_service_is_never_left_without_a_key(desk):
    [key] = [key for key in desk.workspace.keys() if key.name == "attestor"]
    with pytest.raises(tieout.InputError, match="key rotate attestor"):
        desk.workspace.revoke_key(key.id, reason="Lost.")


def test_keys_warn_from_ninety_days(desk):
    desk.move_clock(days=89)
    assert desk.reconcile().warnings == []
    desk.move_clock(days=1)
    assert [warning.split()[3] for warning in desk.reconcile().warnings] == [
        "trader",
        "reconciler",
        "attestor",
    ]


VAULT = """
import nacl.signing
KEY, DOWN = nacl.signing.SigningKey(bytes(32)), []

class Remote:
    def sign(self, message):
        return bytes(64) if DOWN else KEY.sign(message).signature

def key_for(name, public_key):
    return Remote()
"""


def test_a_key_service_can_stand_behind_the_attestor(tmp_path):
    (tmp_path / "vault.py").write_text(VAULT)
    desk = Desk(tmp_path, settings='key_service = "vault:key_for"')
    with desk.workspace as workspace:
        with pytest.raises(tieout.UnavailableError, match="key service did not sign"):
            workspace.rotate_key(
                "attestor", public_key=dsse.to_base64(bytes(nacl.signing.SigningKey.generate().verify_key))
            )
        workspace.rotate_key(
            "attestor", public_key=dsse.to_base64(bytes(nacl.signing.SigningKey(bytes(32)).verify_key))
        )
        assert desk.reconcile().status == "CERTIFIED"
        down = __import__("vault").DOWN
        down.append(True)
        assert desk.reconcile(value=5).reason.startswith("not attested: the key service did not sign")
        down.clear()
        assert (workspace.requests(), desk.verify().verified) == ([], True)


def test_a_damaged_key_file_is_refused_without_quoting_it(desk):
    path = desk.folder / "trader.key"
    path.write_text(path.read_text().replace('"private_key"', '"privatekey"'))
    with pytest.raises(tieout.InputError) as caught:
        tieout.Signer.load(path)
    assert str(caught.value) == f"{path}: not a tieout key file, as --key-out writes one"
