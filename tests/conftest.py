"""Settings and fixtures that every test shares."""

import os
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from support.desk import Desk
from support.postgres import Cluster
from tieout.cli.main import main
from tieout.errors import UnavailableError
from tieout.gate.rego import opa as opa_program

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


@pytest.fixture(scope="session")
def opa(missing_program):
    return opa_program.find() or missing_program(f"OPA is not installed: {opa_program.HOW_TO_GET}")


@pytest.fixture(scope="session")
def postgres(missing_program):
    """A cluster for the whole run. A test that stops one starts its own."""
    try:
        cluster = Cluster()
    except UnavailableError as error:
        missing_program(str(error))
    with cluster:
        yield cluster


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request, tmp_path):
    """An empty database of each kind."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path / 'store.db'}"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def desk(tmp_path):
    """A ready workspace on SQLite, in the folder where `cli` runs."""
    made = Desk(tmp_path)
    with made.workspace:
        yield made


@pytest.fixture
def any_desk(tmp_path, database_url):
    """The same on each database."""
    made = Desk(tmp_path, database_url)
    with made.workspace:
        yield made
