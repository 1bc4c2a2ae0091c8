import pytest

from support.browser import chromium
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


@pytest.fixture(scope="module")
def browser(missing_program):
    with chromium(missing_program) as opened:
        yield opened


@pytest.fixture
def visit(browser):
    """Signs in by keyboard, in a new browser context."""
    contexts = []

    def sign_in(url, token, **options):
        contexts.append(browser.new_context(base_url=url, **options))
        page = contexts[-1].new_page()
        page.goto("/")
        page.get_by_label("Your token").fill(token)
        page.keyboard.press("Enter")
        page.wait_for_url(f"{url}/")
        return page

    yield sign_in
    for context in contexts:
        context.close()
