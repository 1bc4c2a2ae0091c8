"""The result files of tau-bench and tau2-bench."""

from typing import Any

from tieout.transcripts.fields import Item, inside, listed, objects, read_result
from tieout.transcripts.formats.format import Format


def _conversations(record: Item) -> list[Any] | None:
    if type(runs := record.get("simulations")) is not list:
        return None
    setting = inside(record, "info", "environment_info")
    shared = {"instructions": setting.get("policy"), "tools": list(inside(setting, "tool_defs").values())}
    return [shared | run if type(run) is dict else run for run in runs]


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


FORMAT = Format(
    message=_message,
    # These hold the calls that were expected, and the provider's copy of the message.
    harmless_keys=frozenset({"info", "reward_info", "raw_data"}),
    conversations=_conversations,
    long_lists=("simulations",),
)
