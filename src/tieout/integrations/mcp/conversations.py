"""Which conversation a call belongs to, where the operator has said how clients name theirs."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from tieout.gate.conversation import Conversation
from tieout.integrations.mcp.requests import INVALID_PARAMS, Malformed, Sent

_MOST_CHARACTERS = 256
_CREDENTIAL = re.compile(r"auth|cookie|key|token|secret|password", re.IGNORECASE)


@dataclass(frozen=True)
class Conversations:
    """`open` gives the conversation of an id, or for None one that no client has named."""

    open: Callable[[str | None], Conversation]
    header: str | None = None
    meta_key: str | None = None

    def named_by(self, sent: Sent, header_value: str | None) -> str | None:
        """The id that a call gives its conversation. None if it gives none."""
        if self.header:
            return _as_id(self.header, header_value) if header_value else None
        meta = sent.params.get("_meta")
        value: Any = meta.get(self.meta_key) if self.meta_key and type(meta) is dict else None
        if value is None or value == "":
            return None
        if type(value) not in (str, int, Decimal):
            raise Malformed(INVALID_PARAMS, f"_meta: {self.meta_key!r} must be text or a number", sent.id)
        return _as_id(self.meta_key or "", str(value))


def _as_id(source: str, value: str) -> str:
    """An id enters the ledger, so a credential is replaced by its digest, as is what could not be shown."""
    if _CREDENTIAL.search(source) or len(value) > _MOST_CHARACTERS or not value.isprintable():
        return hashlib.sha256(value.encode(errors="surrogatepass")).hexdigest()[:32]
    return value
