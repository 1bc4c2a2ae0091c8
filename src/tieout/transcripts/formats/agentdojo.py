"""AgentDojo's runs. A call often has no id, so a result repeats the call that it answers."""

from tieout.transcripts.fields import Item, inside
from tieout.transcripts.formats.format import LogFormat


def _message(item: Item) -> Item | None:
    if item.get("role") != "tool" or not (call := inside(item, "tool_call")):
        return None
    return item | {"name": call.get("function"), "tool_call": None}


FORMAT = LogFormat(message=_message)
