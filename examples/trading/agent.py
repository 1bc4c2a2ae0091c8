"""A scripted stand-in for a trading agent, with its tools behind the gate.

Run it with `python examples/trading/agent.py`. It needs OPA: `tieout install-opa`.
"""

from pathlib import Path

import tieout

gate = tieout.Gate.load(Path(__file__).with_name("policy"))
conversation = gate.conversation(context={"role": "analyst"})


@conversation.guard
def get_quote(symbol):
    return {"symbol": symbol, "price": 38.20}


@conversation.guard
def place_order(symbol, side, value, stop=None):
    return f"Placed: {side} {value} of {symbol}."


def attempt(*order):
    try:
        print(place_order(*order))
    except tieout.Blocked as blocked:
        print(blocked)  # A real agent gets this text as the tool's result.


attempt("ACME", "buy", 5_000)
get_quote("ACME")
attempt("ACME", "buy", 5_000)
attempt("ACME", "buy", 25_000)
get_quote("QRRY")
attempt("QRRY", "buy", 5_000)
