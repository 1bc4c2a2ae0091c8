import pytest

from support.policies import write_policy
from tieout import Gate


@pytest.fixture(scope="module")
def gate(tmp_path_factory):
    return Gate.load(write_policy(tmp_path_factory.mktemp("replies") / "policy", "[replies]\n"))
