"""Telling the new messages of a whole list from those that a conversation has already taken."""

import hashlib
from bisect import bisect_left
from collections.abc import Sequence

from tieout.documents import json_text
from tieout.transcripts.messages import Message


def short_digest(value: object) -> str:
    """Stored conversations hold these, so it cannot change."""
    return hashlib.blake2b(json_text.dumps(value, sort_keys=True), digest_size=8).hexdigest()


def merge(seen: str, messages: Sequence[Message]) -> tuple[str, list[Message]]:
    """`seen` with the new messages worked in, and those messages. It is digests in order, each with a `;`.

    The list may have been trimmed or summarised, so each message is looked for after the last one found.
    """
    digests = [short_digest(message.identity()) for message in messages]
    whole = "".join(f"{digest};" for digest in digests)
    if whole.startswith(seen):
        return whole, list(messages[seen.count(";") :])
    old = seen.split(";")[:-1]
    places: dict[str, list[int]] = {}
    for place, digest in enumerate(old):
        places.setdefault(digest, []).append(place)
    position, merged, new = 0, [], []
    for digest, message in zip(digests, messages, strict=True):
        found = places.get(digest, ())
        if (at := bisect_left(found, position)) == len(found):
            merged.append(digest)
            new.append(message)
        else:
            merged += old[position : found[at] + 1]
            position = found[at] + 1
    return "".join(f"{digest};" for digest in merged + old[position:]), new
