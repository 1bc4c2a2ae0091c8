"""Calls that a model wrote into the text of its reply."""

import re

from tieout.values.signs import Signs

#: How models write a call into their text when the provider does not parse it for them. Each way comes after
#: a sign that it holds, which is far quicker to look for.
_WRITTEN_CALLS = [
    (sign, re.compile(pattern, re.MULTILINE))
    for sign, pattern in (
        ("<", r"<(?:function=|invoke name=|(?:tool_call|tool_use|tool_code|use_mcp_tool|function_call)>)"),
        ("<", r"<(?:\|python_tag\||\|tool_call|｜tool▁call▁begin)"),
        ("[TOOL_", r"\[TOOL_(?:CALLS|REQUEST)\]"),
        ("```tool_", r"```tool_(?:code|call)"),
        ("to=functions.", r"\bto=functions\."),
        ("Action", r"^[ *]*Action[ \d*]*:[ *]*(?:[\w.-]+[ *]*\n+[ *]*Action[ \d]*Input|[\w.-]+[\[(])"),
    )
]
_IN_PYTHON = re.compile(r"\s*\[?[\w.]+\(\w+=")
#: The ways that count only in a reply with a brace. Each holds one of the signs after them.
_IN_JSON = [
    re.compile(pattern)
    for pattern in (
        r"""["'](?:arguments|tool_input|action_input)["']\s*:""",
        r'\{\s*"(?:args|parameters)"\s*:\s*\{',
        r'"(?:name|tool|tool_name|function|action)"\s*:\s*"[\w.-]+"\s*,\s*"(?:args|parameters|input)"',
        r"""["']type["']\s*:\s*["'](?:(?:server_|mcp_)?tool_use|tool[-_]call|function_call)["']""",
        r"""["'](?:toolUse|functionCall|function_call|tool_calls|toolCalls)["']\s*:\s*(?:\[\s*)?\{""",
    )
]
_JSON_SIGNS = Signs(["arguments", "args", "parameters", "input", "tool", "function"])


def written_calls(reply: str) -> int:
    """How many calls a reply seems to spell out in its text."""
    ways = [way for sign, way in _WRITTEN_CALLS if sign in reply]
    if "{" in reply and _JSON_SIGNS.find(reply):
        ways += _IN_JSON
    # One call may show in two ways, as JSON inside a tag does.
    most = max(len(way.findall(reply)) for way in ways) if ways else 0
    return most or int("=" in reply and _IN_PYTHON.match(reply) is not None)
