import pytest

from support.policies import TRADING, write_policy
from tieout import Gate


@pytest.fixture
def folder_of(tmp_path, request):
    """Takes what `write_policy` takes, and gives a new folder."""
    folders = (tmp_path / f"policy{number or ''}" for number in range(1000))

    def write(settings="", **parts):
        if "policy" in parts or "logic" in parts or any(".rego" in name for name in parts.get("files", ())):
            request.getfixturevalue("opa")
        return write_policy(next(folders), settings, **parts)

    return write


@pytest.fixture
def gate_of(folder_of):
    def load(settings="", *, connections=None, **parts):
        return Gate.load(folder_of(settings, **parts), connections=connections)

    return load


@pytest.fixture(scope="session")
def trading(opa):
    return Gate.load(TRADING)
