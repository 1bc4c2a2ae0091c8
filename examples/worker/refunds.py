"""Four refunds through the worker, in a throwaway workspace: python examples/worker/refunds.py"""

import shutil
import tempfile
from pathlib import Path

import tieout

HERE = Path(__file__).parent
SHOP = {"A": {"refunded": 0}, "B": {"refunded": 0}, "C": {"refunded": 0}, "D": {"refunded": 0}}


def plan(task):
    return {"tool": "refund", "args": {"amount": task.input["amount"]}}


def refund(task):
    """Stands in for a model with tools. On order C the tool fails, and it reports success all the same."""
    order, amount = task.subject["order"], task.plan[0]["args"]["amount"]
    if order != "C":
        SHOP[order]["refunded"] = amount
    return task.answer({"refunded": amount}, clerk)


def ask(order, amount):
    subject = {"order": order}
    task = worker.submit("clerk", "order", subject, input={"amount": amount}, policy="refunds", id=order)
    return go_on(task)


def go_on(task):
    task = worker.run(task.id)
    print(f"{task.id}  {task.status:<6}  {task.verdict or task.reason}")
    return task


with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    shutil.copytree(HERE / "policy", folder / "policy")
    (folder / "tieout.toml").write_text('policies.refunds = "policy"\n')
    with tieout.open(
        folder, create=True, connections={"shop": lambda it: SHOP.get(it["order"])}
    ) as workspace:
        workspace.put_profile(HERE / "order.toml")
        workspace.add_agent("clerk", folder / "clerk.key")
        workspace.add_reviewer("risk", folder / "risk.key")
        clerk, risk = tieout.Signer.load(folder / "clerk.key"), tieout.Signer.load(folder / "risk.key")
        worker = tieout.Worker(workspace, {"clerk": {"plan": plan, "run": refund}})

        ask("A", 40)

        large = ask("B", 900)
        workspace.approve(large.request, reviewer=risk, reason="The parcel was lost.")
        go_on(large)

        untrue = ask("C", 25)
        workspace.approve(untrue.request, reviewer=risk, reason="It reported a refund that it never made.")

        held = ask("D", 10)
        workspace.reinstate("clerk", reviewer=risk, reason="It now reads its tool's errors.")
        go_on(held)
