"""Short ways to write OpenAI chat messages, a log of them, and a policy that needs no Rego."""

import json

SHOP = """\
[history]
error_prefix = "Error"

[[quote]]
id = "wrong_quote"
message = "The customer was quoted another amount."
currency = "USD"

[money.charge]
amount = "args.amount"
moved = "result.charged"
difference = true
subject = "args.order"
people = "args.seats"

[money.refund]
amount = "args.amount"
refund = true
subject = "args.order"
"""

CONFIRMATION = """
[[confirmation]]
id = "unconfirmed"
tools = ["charge", "refund", "move"]
"""


def user(text):
    return {"role": "user", "content": text}


def agent(text):
    return {"role": "assistant", "content": text}


def call(tool, id="c1", text=None, **args):
    made = {"id": id, "type": "function", "function": {"name": tool, "arguments": json.dumps(args)}}
    return {"role": "assistant", "content": text, "tool_calls": [made]}


def result(content, id="c1"):
    text = content if isinstance(content, str) else json.dumps(content)
    return {"role": "tool", "tool_call_id": id, "content": text}


def sale(quoted=40, charged=40):
    return [
        user("Upgrade order A100, please."),
        agent(f"That costs an extra ${quoted}. Shall I proceed?"),
        user("Yes."),
        call("charge", order="A100", amount=charged),
        result({"charged": charged}),
        agent("Done."),
    ]


def write_policy(folder, settings=SHOP, **rego):
    folder = folder / "policy"
    folder.mkdir(exist_ok=True)
    (folder / "policy.toml").write_text(settings)
    for name, text in rego.items():
        (folder / f"{name}.rego").write_text(text)
    return folder


def write_log(folder, *conversations, name="log.jsonl"):
    lines = (json.dumps(item if isinstance(item, dict) else {"messages": item}) for item in conversations)
    (folder / name).write_text("".join(f"{line}\n" for line in lines))
    return folder / name
