"""A fault of standard output is never taken for a verdict."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from support.policies import write_policy

GATE = ["gate", ".", "action.json", "--no-workspace"]


@pytest.fixture
def run(tmp_path):
    write_policy(
        tmp_path, 'hazard = [{ id = "h", phrases = ["x"] }]', files={"action.json": {"tool": "ping"}}
    )
    command = [sys.executable, "-m", "tieout"]
    return lambda args, stdout: subprocess.run(
        [*command, *args], cwd=tmp_path, stdout=stdout, stderr=subprocess.PIPE, text=True
    )


@pytest.mark.parametrize("args", [GATE, [*GATE, "--json"], ["--help"]])
def test_a_closed_pipe_ends_as_a_shell_expects(run, args):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer) as pipe:
        done = run(args, pipe)
    assert (done.returncode, done.stderr) == (141, "")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="this system has no full device")
@pytest.mark.parametrize("args", [GATE, [*GATE, "--json"], ["policy", "check", "."]])
def test_a_full_disk_is_no_verdict(run, args):
    with Path("/dev/full").open("w") as full:
        done = run(args, full)
    assert done.returncode == 3
    assert done.stderr == "tieout: the output could not be written: No space left on device\n"


def test_a_bundle_is_not_written_over_its_own_policy(cli, tmp_path):
    write_policy(tmp_path, "[replies]\n")
    done = cli("policy", "build", ".", "--out", "policy.toml")
    assert (done.exit_code, (tmp_path / "policy.toml").read_text()) == (2, "[replies]\n")


def test_a_crash_is_no_verdict():
    script = """
from unittest.mock import patch
from tieout.cli.main import main
with patch("tieout.evidence.verify_files.verify_with", side_effect=MemoryError):
    main(["verify", "ledger.jsonl", "--trust", "trust.json"])
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr.splitlines()[-1]) == (3, "MemoryError")


def test_help_groups_the_commands_by_job(cli):
    sections = cli("--help").stdout.split("\n\n")
    [audit] = [section for section in sections if section.startswith("Review and audit:")]
    assert ("  verify " in audit, "  scan " in audit) == (True, False)
