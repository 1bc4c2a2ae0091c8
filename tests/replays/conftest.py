import pytest

from tieout.gate.rego import opa as program


@pytest.fixture(scope="session")
def opa(missing_program):
    if program.find() is None:
        missing_program(program.HOW_TO_GET)
