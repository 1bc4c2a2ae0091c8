"""A framework's messages as the gate must hear them: only a person's words are the customer's."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from tieout.transcripts.messages import Message, read_messages


def handed_over(text: str) -> Message:
    """Text that a framework sends as a user's message, though an agent or a tool wrote it."""
    return Message("user", text, handed_over=True)


def as_heard(items: Iterable[object], *, subagent: bool) -> Iterator[Message]:
    """Read messages lazily, so that a fault in one is raised inside the check that takes them.

    A sub-agent talks with another agent, so the customer neither wrote its task nor saw its answers.
    """
    for message in read_messages(items, "messages"):
        if not subagent:
            yield message
        elif message.role == "user":
            yield replace(message, handed_over=True)
        elif message.role != "assistant" or message.calls or message.results or message.unread:
            yield message
