"""Other people's implementations accept what tieout signs and proves."""

import base64
import copy
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from securesystemslib.dsse import Envelope
from securesystemslib.exceptions import VerificationError
from securesystemslib.signer import SSlibKey

from tieout.evidence import checkpoints

GOPATH = Path("/usr/share/gocode")


def test_securesystemslib_verifies_every_kind_of_envelope(desk):
    desk.suspend_trader()
    trusted = [
        SSlibKey(key["id"], "ed25519", "ed25519", {"public": base64.b64decode(key["public_key"]).hex()})
        for key in desk.workspace.trust()["keys"]
    ]
    envelopes = [json.loads(line)["envelope"] for line in desk.export().read_text().splitlines()]
    envelopes += [desk.trader.sign(desk.claim()), desk.workspace.entry(len(envelopes) - 1).body["signed"]]
    for data in envelopes:
        envelope, needed = Envelope.from_dict(copy.deepcopy(data)), len(data["signatures"])
        assert len(envelope.verify(trusted, needed)) == needed
        envelope.payload += b" "
        with pytest.raises(VerificationError):
            envelope.verify(trusted, 1)


@pytest.fixture(scope="session")
def sumdb(missing_program, tmp_path_factory):
    if not shutil.which("go") or not (GOPATH / "src/golang.org/x/mod/sumdb").is_dir():
        missing_program("needs Debian's golang-go and golang-golang-x-mod-dev")
    folder = tmp_path_factory.mktemp("go")
    offline = {"GO111MODULE": "off", "GOPROXY": "off", "GOTOOLCHAIN": "local", "CGO_ENABLED": "0"}
    environment = os.environ | offline | {"GOPATH": str(GOPATH), "GOCACHE": str(folder / "cache")}
    source = Path(__file__).with_name("sumdb_check.go")
    subprocess.run(["go", "build", "-o", folder / "check", source], env=environment, check=True)
    return folder / "check"


def test_go_sumdb_accepts_checkpoints_and_both_proofs(any_desk, sumdb):
    workspace, held = any_desk.workspace, []
    for _ in range(14):
        held.append(workspace.checkpoint())
        any_desk.reconcile()
    trust = workspace.trust()
    [public_key] = [key["public_key"] for key in trust["keys"] if key["role"] == "attestor"]
    cases = []
    for index in range(checkpoints.stated_size(workspace.checkpoint())):
        for old in held:
            bundle = workspace.bundle(index, since=old)
            cases.append({"key": checkpoints.verifier_key(trust["origin"], public_key), "old": old} | bundle)
    last = cases[-1]
    cases += [
        last | {"entry": last["entry"] | {"kind": "key"}},
        last | {"old": held[0]},
        last | {"checkpoint": last["checkpoint"].replace("\n2", "\n3", 1)},
    ]
    done = subprocess.run(
        [sumdb], input="\n".join(map(json.dumps, cases)), capture_output=True, text=True, check=True
    )
    answers = [line.split(":")[0] for line in done.stdout.splitlines()]
    assert answers == ["ok"] * (len(cases) - 3) + ["inclusion", "consistency", "checkpoint"]
