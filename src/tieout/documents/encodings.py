"""The one place where bytes become text. A library tells which of a few encodings they are in."""

import codecs
import json

from tieout.errors import InputError

UTF_8 = "utf-8-sig"
#: What a table is taken to be if it is no kind of Unicode. Nothing in such a file confirms it.
ASSUMED = "cp1252"


def is_plain(data: bytes) -> bool:
    """Whether the bytes are ASCII text, which leaves nothing to tell."""
    return data.isascii() and b"\0" not in data


def of_document(start: bytes) -> str:
    """The codec of JSON, TOML or Rego that starts so. These formats are Unicode, so nothing is assumed."""
    return json.detect_encoding(start)


def of_table(sample: bytes) -> str | None:
    """The codec of a file with this part in it, or None if the part fits none that is read unasked."""
    from charset_normalizer import from_bytes

    # Left to guess freely, it turns a small file's "Müller" into "M³ller". Tables are not prose, so with
    # chunks of no size it is asked only which encoding fits, and not which text looks likeliest.
    # It is offered one kind of Unicode, because nearly any bytes fit UTF-16 without a byte order mark.
    fit = from_bytes(
        sample,
        cp_isolation=[of_document(sample).removesuffix("-sig"), ASSUMED],
        steps=1,
        chunk_size=0,
        threshold=99,
        preemptive_behaviour=False,
    ).best()
    return None if fit is None else UTF_8 if fit.encoding == "utf_8" else fit.encoding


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
