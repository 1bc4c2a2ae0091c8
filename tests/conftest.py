"""Settings and fixtures that every test shares."""

import os
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from tieout.cli.main import main

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

for variable in ("TIEOUT_CONFIG", "TIEOUT_DATABASE_URL"):
    os.environ.pop(variable, None)


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Run `tieout` in process, in an empty folder. The result has exit_code, stdout and stderr."""
    monkeypatch.chdir(tmp_path)

    def run(*args, stdin=None):
        return CliRunner().invoke(main, [str(arg) for arg in args], input=stdin, catch_exceptions=False)

    return run


@pytest.fixture(scope="session")
def shared():
    """Other people's data, which is read in place from beside the checkout and never committed."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("the public data sets are not beside this checkout")
    return folder


@pytest.fixture(scope="session")
def missing_program():
    """Call this when a program cannot be had: it skips on a laptop and fails in CI."""
    return pytest.fail if os.environ.get("CI") else pytest.skip
