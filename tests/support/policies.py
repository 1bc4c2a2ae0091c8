"""Writing small policies, and the chat messages of an earlier call."""

import json
from pathlib import Path
from textwrap import dedent

TRADING = Path(__file__).resolve().parents[2] / "examples/trading/policy"


def write_policy(folder, settings="", *, policy=None, logic=None, files=None):
    """`policy` and `logic` are Rego without its first line, so that their own first line is line 2."""
    texts = {"policy.toml": settings, **(files or {})}
    for name, body in {"policy": policy, "logic": logic}.items():
        if body is not None:
            texts[f"{name}.rego"] = f"package tieout.{name}\n{dedent(body).lstrip()}"
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        written = dedent(text).lstrip("\n") if isinstance(text, str) else json.dumps(text)
        (folder / name).write_text(written, encoding="utf-8")
    return folder


def made(tool, args, id="c1", text=None):
    call = {"id": id, "type": "function", "function": {"name": tool, "arguments": json.dumps(args)}}
    return {"role": "assistant", "content": text, "tool_calls": [call]}


def answered(content="ok", id="c1"):
    text = content if isinstance(content, str) else json.dumps(content)
    return {"role": "tool", "tool_call_id": id, "content": text}


def call(tool, **args):
    return {"tool": tool, "args": args}


def outcome(decision):
    """Such as "allow", or "deny: first-rule, second-rule"."""
    rules = ", ".join(finding.rule for finding in decision.findings)
    return f"{decision.verdict}: {rules}" if rules else str(decision.verdict)
