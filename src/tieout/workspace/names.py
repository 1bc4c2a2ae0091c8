"""What may stand as a name, and as a reason."""

import re
import unicodedata

from tieout.errors import InputError

MAX_REASON = 4000


def check_name(name: str, what: str) -> None:
    """Names go into URLs, notices and commands, so they are plain."""
    if not re.fullmatch(r"[^\W_][\w.@-]{0,63}", name) or not unicodedata.is_normalized("NFC", name):
        raise InputError(
            f"{what}, {name!r:.80}, must be 1 to 64 letters, digits or the signs _ . @ -, "
            "and start with a letter or digit"
        )


def check_reason(reason: str) -> str:
    reason = reason.strip().replace("\r\n", "\n")
    if not reason:
        raise InputError("a reason is required")
    if len(reason) > MAX_REASON:
        raise InputError(f"a reason has at most {MAX_REASON:,} characters")
    if any(unicodedata.category(char) in ("Cc", "Cs") and char not in "\n\t" for char in reason):
        raise InputError("a reason cannot hold control characters")
    return reason
