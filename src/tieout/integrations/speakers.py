"""A framework's messages as the gate must hear them: only a person's words are the customer's."""

from collections.abc import Iterable, Iterator
from itertools import chain

from msgspec.structs import replace

from tieout.transcripts.messages import Message, read_messages


def handed_over(text: str) -> Message:
    """Text that a framework sends as a user's message, though an agent or a tool wrote it."""
    return Message("user", text, handed_over=True)


def in_steps(message: Message) -> list[Message]:
    """A model's message, with the calls that its provider has run and answered set before the rest.

    The check of a reply must know those calls, and they must not count again when the whole message arrives.
    """
    answered = {result.call_id for result in message.results}
    ran = tuple(call for call in message.calls if call.id in answered)
    if not ran:
        return [message]
    rest = replace(
        message, calls=tuple(call for call in message.calls if call.id not in answered), results=()
    )
    steps = Message("assistant", calls=ran, results=message.results)
    return [steps, rest] if rest.text or rest.calls or rest.unread else [steps]


def as_heard(items: Iterable[object], *, subagent: bool) -> Iterator[Message]:
    """Read messages lazily, so that a fault in one is raised inside the check that takes them.

    A sub-agent talks with another agent, so the customer neither wrote its task nor saw its answers.
    """
    for message in chain.from_iterable(map(in_steps, read_messages(items, "messages"))):
        if message.role in ("user", "system"):  # No block in such a message can be a call of the agent's.
            is_task = message.handed_over or (subagent and message.role == "user")
            yield replace(message, unread=(), handed_over=is_task)
        elif not subagent or message.calls or message.results or message.unread:
            yield message
