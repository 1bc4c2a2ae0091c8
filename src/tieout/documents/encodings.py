"""The one place where bytes become text. A library tells which of a few encodings they are in."""

import codecs

from tieout.errors import InputError

UTF_8 = "utf-8-sig"
#: What a table is taken to be if it is no kind of Unicode. Nothing in such a file confirms it.
ASSUMED = "cp1252"

#: The encodings that the library may choose from, and which to prefer where the bytes fit several.
#: Left to guess freely, it turns a small file's "Müller" into "M³ller".
_PREFERENCE = {"utf_32": 0, "utf_16": 0, "utf_8": 1, ASSUMED: 2, "utf_16_le": 3, "utf_16_be": 3}


def is_plain(data: bytes) -> bool:
    """Whether the bytes are ASCII text, which leaves nothing to tell."""
    return data.isascii() and b"\0" not in data


def of_table(sample: bytes) -> str | None:
    """The codec of a file with this part in it, or None if the part fits none that is read unasked."""
    from charset_normalizer import from_bytes

    # It is asked which encodings fit, and not which text looks likeliest: tables are not prose.
    fitting = from_bytes(
        sample,
        cp_isolation=list(_PREFERENCE),
        steps=1,
        chunk_size=4,
        threshold=99,
        preemptive_behaviour=False,
    )

    # The order alone cannot tell UTF-16 without a byte order mark, whose bytes fit the others too.
    def rank(name: str) -> tuple[bool, int, str]:
        start = sample[:4].decode(name, "replace")[:2]
        return "\0" in start, _PREFERENCE[name], start

    best = min((name for fit in fitting for name in fit.could_be_from_charset), key=rank, default=None)
    return UTF_8 if best == "utf_8" else best


def of_document(data: bytes) -> str:
    """The codec of JSON, TOML or Rego that starts so. These formats are Unicode, so nothing is assumed."""
    found = UTF_8 if is_plain(data[:2]) else of_table(data)
    return UTF_8 if found is None or found == ASSUMED else found


def decode(data: bytes, name: str) -> str:
    """The text of a whole document."""
    encoding = of_document(data)
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        line = error.object[: error.start].decode(encoding, "replace").count("\n") + 1
        raise InputError(
            f"{name}:{line}: byte 0x{error.object[error.start]:02x} is not valid {error.encoding.upper()}, "
            "and the file does not say which encoding it has; save it as UTF-8"
        ) from error


def check_name(encoding: str) -> None:
    """Raises ValueError, with a cause fit for a message, unless this names an encoding of text."""
    try:
        "a".encode(encoding)
        codecs.getincrementaldecoder(encoding)
    except (LookupError, ValueError):
        raise ValueError(
            f"{encoding!r:.60} is not an encoding; some that are: windows-1250, windows-1251, shift_jis, gbk"
        ) from None
