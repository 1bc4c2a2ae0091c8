"""The nested claims that the benchmarks score."""

import json
import random


def pair(fields, wrong=2):
    """A claim and a record of that many leaves. A third of the floats differ within the tolerance."""
    chance = random.Random(fields)
    positions = [
        {
            "symbol": f"S{number:05}",
            "quantity": chance.randrange(1, 5000),
            "price": round(chance.uniform(1, 900), 2),
            "risk": {"beta": round(chance.uniform(0.2, 2), 3), "hedged": chance.random() < 0.5},
        }
        for number in range(fields // 5 - 1)
    ]
    header = {
        "id": "A-100",
        "value": 48250.75,
        "currency": "USD",
        "orders": 7,
        "as_of": "2026-03-02T16:00:00Z",
    }
    record = {"account": header, "positions": positions}
    claim = json.loads(json.dumps(record))
    for position in claim["positions"][::3]:
        position["price"] = round(position["price"] * 1.0002, 4)
    for position in claim["positions"][:wrong]:
        position["quantity"] += 100
    return claim, record


def reworded(value):
    """As an agent gives it: every float is a little off, and every string is in another case."""
    if isinstance(value, dict):
        return {key: reworded(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(reworded, value))
    if isinstance(value, float):
        return value + min(value * 0.0002, 0.01)
    return value.swapcase() if isinstance(value, str) else value
