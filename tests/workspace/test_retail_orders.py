"""Signed claims about the 1,000 retail orders of tau-bench, which are read in place."""

import json
import random
import time
from collections import Counter
from decimal import Decimal

from support.desk import Desk

PROFILE = """\
name = "order"

[fields]
status = "high"
address = "high"
items = { unordered = true }
"items[*].price" = { weight = "critical", absolute = 0.005, must_match = true }
payments = { unordered = true }
"payments[*].amount" = { weight = "critical", absolute = 0.005, must_match = true }

[source]
connection = "books"
query = "select user_id, status from orders where id = :order"
objects.address = "select address1, address2, city, state, zip, country from orders where id = :order"
lists.items = "select name, product_id, item_id, price, options from items where id = :order"
lists.payments = "select transaction_type, amount, payment_method_id from payments where id = :order"
json = ["options"]
"""


def load(desk, path):
    def columns(names, prefix=""):
        return ", ".join(f"json_extract(part.value, '$.{prefix}{name}') as {name}" for name in names.split())

    each = "json_each('{}')".format(path.read_text().replace("'", "''"))
    desk.change_books(f"""
        create table source as select key as id, value from {each};
        create table orders as select id, {columns("user_id status")},
            {columns("address1 address2 city state zip country", "address.")} from source part;
        create table items as select source.id, {columns("name product_id item_id price options")}
            from source, json_each(source.value, '$.items') part;
        create table payments as select source.id, {columns("transaction_type amount payment_method_id")}
            from source, json_each(source.value, '$.payment_history') part;
        create index o on orders (id); create index i on items (id); create index p on payments (id);
    """)


def as_recorded(state, chance):
    pass


def reordered_and_as_text(state, chance):
    for rows, column in ((state["items"], "price"), (state["payments"], "amount")):
        chance.shuffle(rows)
        for row in rows:
            row[column] = f"${row[column]:,.2f}"


def a_cent_out(state, chance):
    chance.choice(state["payments"])["amount"] += Decimal("0.01")


def test_true_claims_are_certified_and_a_cent_is_caught(shared, tmp_path):
    path, desk, chance, statuses = (
        shared / "data/tau/retail/orders.json",
        Desk(tmp_path),
        random.Random(2),
        [],
    )
    load(desk, path)
    assert desk.put_profile(PROFILE).warnings == []
    with desk.workspace as workspace:
        for tell in (as_recorded, reordered_and_as_text, a_cent_out):
            envelopes = []
            for order_id, order in json.loads(path.read_bytes(), parse_float=Decimal).items():
                state = {name: order[name] for name in ("user_id", "status", "address", "items")}
                state["payments"] = order["payment_history"]
                tell(state, chance)
                envelopes.append(
                    desk.trader.sign({"profile": "order", "subject": {"order": order_id}, "state": state})
                )
            start = time.perf_counter()
            statuses.append(
                Counter((v.status, v.classification) for v in workspace.reconcile_many(envelopes))
            )
            print(f"{tell.__name__}: {len(envelopes) / (time.perf_counter() - start):.0f} claims a second")
        certified, caught = ("CERTIFIED", "NORMAL"), ("SUSPENSION_PENDING_APPROVAL", "CATASTROPHIC")
        assert statuses == [{certified: 1000}, {certified: 1000}, {caught: 1000}]
        result = desk.verify()
        assert (result.verified, result.entries["verdict"]) == (True, 3000)
