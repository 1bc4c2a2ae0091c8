"""The guard around plain Python tools."""

import asyncio
import inspect
from dataclasses import dataclass
from decimal import Decimal

import httpx
import pytest

from tieout import Blocked, InputError


@pytest.fixture
def chat(gate_of):
    return gate_of(
        'budget = [{ id = "budget", tools = ["pay"], sum = "amount", limit = 100 }]'
    ).conversation()


def test_a_blocked_tool_does_not_run(chat):
    paid = []

    @chat.guard
    def pay(to, amount=60):
        """Pay someone."""
        paid.append(to)
        return "done"

    assert pay("a") == "done"
    with pytest.raises(Blocked, match=r"Denied: .*60 \+ 60 = 120") as blocked:
        pay("b")
    assert (paid, blocked.value.decision.verdict) == (["a"], "deny")
    assert (pay.__doc__, list(inspect.signature(pay).parameters)) == ("Pay someone.", ["to", "amount"])


def test_a_tool_that_raises_gives_its_share_back(chat):
    @chat.guard(name="pay")
    def transfer(**options):
        return 1 / options["amount"] / options["parts"]

    with pytest.raises(ZeroDivisionError):
        transfer(amount=100, parts=0)
    assert transfer(amount=100, parts=1) == 0.01


def caused_by(cause):
    error = RuntimeError("The payment failed.")
    error.__cause__ = cause
    return error


def status_error(status):
    return httpx.HTTPStatusError("No.", request=None, response=httpx.Response(status))


@pytest.mark.parametrize(
    ("error", "keeps_share"),
    [
        (TimeoutError(), True),
        (BrokenPipeError(), True),
        (httpx.ReadTimeout(""), True),
        (httpx.RemoteProtocolError(""), True),
        (status_error(502), True),
        (caused_by(TimeoutError()), True),
        (ExceptionGroup("Several.", [ValueError(), ConnectionResetError()]), True),
        (RuntimeError("The bank's gateway timed out."), True),
        (status_error(402), False),
        (ConnectionRefusedError(), False),
        (caused_by(KeyError("card")), False),
    ],
    ids=repr,
)
def test_a_tool_that_may_have_had_its_effect_keeps_its_share(chat, error, keeps_share):
    @chat.guard
    def pay(amount):
        raise error

    with pytest.raises(type(error)):
        pay(100)
    assert chat.check({"tool": "pay", "args": {"amount": 1}}).allowed != keeps_share


def test_parallel_coroutines_cannot_share_one_allowance(chat):
    @chat.guard
    async def pay(amount):
        await asyncio.sleep(0.01)
        return amount

    async def all_at_once():
        return await asyncio.gather(*(pay(40) for _ in range(5)), return_exceptions=True)

    assert (
        sorted(type(result).__name__ for result in asyncio.run(all_at_once()))
        == ["Blocked"] * 3 + ["int"] * 2
    )


def test_methods_handles_and_rich_values(chat):
    @dataclass
    class Payee:
        name: str

    class Bank:
        @chat.guard(ignore=["database"])
        def pay(self, database, payee, amount):
            return database

    handle = object()
    assert Bank().pay(handle, Payee("a"), Decimal("100.00")) is handle
    with pytest.raises(InputError, match="payee"):
        Bank().pay(handle, object(), 0)


def test_a_generator_cannot_be_guarded(chat):
    def pay():
        yield

    with pytest.raises(InputError, match="generator"):
        chat.guard(pay)
