"""The result files of tau-bench and tau2-bench."""

from typing import Any

from tieout.transcripts.fields import Item, inside, listed, make_call, objects, read_result
from tieout.transcripts.formats.format import LogFormat
from tieout.transcripts.types import ToolCall

#: These hold the calls that the benchmark expects, which are not the agent's.
_EXPECTED = dict.fromkeys(("info", "reward_info", "tasks"))
_CALL_KEYS = frozenset({"id", "name", "arguments", "requestor"})


def _conversations(record: Item) -> list[Any] | None:
    if type(runs := record.get("simulations")) is not list:
        return [record | _EXPECTED] if "traj" in record or "reward_info" in record else None
    setting = inside(record, "info", "environment_info")
    shared = {"instructions": setting.get("policy"), "tools": list(inside(setting, "tool_defs").values())}
    return [shared | run | _EXPECTED if type(run) is dict else run for run in runs]


def _message(item: Item) -> Item | None:
    """In tau2-bench the customer has tools too. Only the agent's calls are its actions."""
    if item.get("requestor") == "user" and item.get("role") == "tool":
        return {"role": "tool", "parts": []}
    if item.get("tool_messages"):
        replies = objects(item["tool_messages"], "tool_messages")
        return {
            "role": "tool",
            "parts": [read_result(each) for each in replies if each.get("requestor") != "user"],
        }
    if item.get("role") == "user" and (calls := listed(item.get("tool_calls"))):
        return item | {"tool_calls": [call for call in calls if inside(call).get("requestor") != "user"]}
    return None


def _usual_call(call: Item) -> ToolCall | None:
    is_usual = call.keys() == _CALL_KEYS and call["requestor"] == "assistant" and type(call["id"]) is str
    return make_call(call["id"], call["name"], call["arguments"]) if is_usual else None


FORMAT = LogFormat(
    message=_message,
    usual_call=_usual_call,
    conversations=_conversations,
    envelope=lambda record: record | _EXPECTED if "simulations" in record else None,
    long_lists=("simulations",),
)
