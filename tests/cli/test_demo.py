"""The demo, and a plain install: from a wheel, outside the checkout, and with no extra."""

import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
STATUSES = [
    "CERTIFIED",
    "SUSPENSION_PENDING_APPROVAL",
    "REJECTED",
    "SUSPENDED",
    "REJECTED",
    "VERIFIED",
    "FAILED",
]
EXTRAS = "duckdb python_calamine psycopg rattler starlette uvicorn temporalio prometheus_client opentelemetry"


def first_words(text):
    return [line.split()[0] for line in text.splitlines() if line.startswith("  ")]


def test_the_demo_shows_every_step_and_keeps_a_workspace_that_works(cli, opa):
    done = cli("demo", "--keep", "kept")
    assert (done.exit_code, done.stderr) == (0, "")
    words = first_words(done.stdout)
    assert [word for word in words if word.isupper()] == [*STATUSES, "COMPARABLE"]
    assert {"allow", "review", "deny", "wrong_quote"} <= set(words)
    assert re.search(r"deny +\"I've cancelled.*\n +not-done.*\n +allow +\"I couldn't cancel", done.stdout)
    assert re.search(r"deny +send_email.*\n +known-recipient.*get_page\n +allow +send_email", done.stdout)
    assert "SUSPENDED" in cli("agent", "list", "--config", "kept").stdout
    assert cli("demo", "--keep", "kept").exit_code == 2


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    """Runs the command from an unpacked wheel, with no OPA and with every extra hidden."""
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=ROOT, check=True
    )
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder / "site")
    code = (
        f"import sys; sys.modules.update(dict.fromkeys({EXTRAS.split()})); import tieout.cli.main as cli; "
        f"assert cli.__file__.startswith({str(folder)!r}); cli.main()"
    )
    environment = {"PYTHONPATH": str(folder / "site"), "TIEOUT_CACHE": str(folder), "PATH": os.devnull}
    return lambda *arguments: subprocess.run(
        [sys.executable, "-c", code, *arguments], env=environment, cwd=folder, capture_output=True, text=True
    )


def test_the_demo_runs_from_a_plain_install(plain):
    done = plain("demo")
    assert (done.returncode, done.stderr) == (0, "")
    assert [word for word in first_words(done.stdout) if word.isupper()] == STATUSES
    assert "tieout install-opa" in done.stdout and "tieout[tables]" in done.stdout
    assert plain("--help").returncode == 0


def test_scan_needs_no_extra_and_no_opa(plain):
    done = plain(
        "scan", ROOT / "examples/support/conversations.jsonl", "--html", "scan.html", "--draft", "draft"
    )
    assert (done.returncode, done.stderr, "not-done" in done.stdout) == (1, "", True)


@pytest.mark.parametrize(
    ("extra", "command"),
    [
        ("server", "serve"),
        ("server", "demo --serve"),
        ("programs", "install-opa"),
        ("tables", "drill a.csv b.csv --key id --out receipt.json"),
        ("postgres", "init --database postgresql://127.0.0.1/none"),
    ],
)
def test_a_missing_extra_gives_the_install_command(plain, extra, command):
    done = plain(*command.split())
    assert (done.returncode, f"pip install 'tieout[{extra}]'" in done.stderr) == (2, True)
