import sys
from contextlib import closing

import pytest

from support.jobs import Jobs


@pytest.fixture(autouse=True)
def own_agent_module(monkeypatch):
    """Each workspace has a module of this name beside its tieout.toml."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    sys.modules.pop("desk_agents", None)


@pytest.fixture
def jobs(tmp_path):
    with closing(Jobs(tmp_path)) as made:
        yield made


@pytest.fixture
def any_jobs(tmp_path, database_url):
    with closing(Jobs(tmp_path, database_url)) as made:
        yield made
