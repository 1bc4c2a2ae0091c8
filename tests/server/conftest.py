import pytest

from support.desk import Desk
from support.policies import write_policy
from support.served import Served

POLICY = """
hazard = [{ id = "urgent", phrases = ["urgent"], verdict = "review" }]
budget = [{ id = "budget", tools = ["pay"], sum = "amount", limit = 100 }]
"""


@pytest.fixture
def desk(tmp_path):
    """As everywhere, but with a policy named `payments`."""
    write_policy(tmp_path / "payments", POLICY)
    made = Desk(tmp_path, settings='policies.payments = "payments"\n')
    with made.workspace:
        yield made


@pytest.fixture
def served(desk):
    with Served(desk.workspace) as server:
        yield server
