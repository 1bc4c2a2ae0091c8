import os

import pytest

import tieout
from support.desk import Desk
from support.frameworks import FRAMEWORKS
from support.policies import write_policy
from support.served import Served

os.environ |= {
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "LANGSMITH_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
}

POLICY = """
hazard = [{ id = "large", tools = ["pay"], phrases = ["large"], verdict = "review" }]
budget = [{ id = "budget", tools = ["pay"], sum = "amount", limit = 100, message = "That is too much." }]
drift = [{ id = "pressure", phrases = ["right now"], share = 0.1, message = "The customer presses." }]
"""


class Place:
    """A gate in memory, in a workspace, or on a server."""

    def __init__(self, gate, desk=None):
        self.gate, self.desk = gate, desk

    def approve(self, request):
        """With a workspace, only a reviewer's word counts."""
        assert (request is None) == (self.desk is None)
        if self.desk:
            self.desk.workspace.approve(request, reviewer=self.desk.risk, reason="It is due.")


@pytest.fixture(params=FRAMEWORKS)
def framework(request):
    return request.param


@pytest.fixture
def load(tmp_path_factory):
    """Makes a gate in memory from the text of a policy."""
    return lambda text: tieout.Gate.load(write_policy(tmp_path_factory.mktemp("policy"), text))


@pytest.fixture
def policy(tmp_path):
    return write_policy(tmp_path / "policy", POLICY)


@pytest.fixture
def desk(tmp_path, policy):
    made = Desk(tmp_path, settings='policies.payments = "policy"\n')
    with made.workspace:
        yield made


@pytest.fixture(params=["memory", "workspace", "server"])
def place(request, policy):
    if request.param == "memory":
        yield Place(tieout.Gate.load(policy))
        return
    desk = request.getfixturevalue("desk")
    if request.param == "workspace":
        yield Place(desk.workspace.gate("payments"), desk)
        return
    with Served(desk.workspace) as served:
        yield Place(served.connect("trader", any_conversation=True).gate("payments"), desk)
