"""The one way to take the digest of a value. Stored receipts, policies and tasks depend on it."""

import hashlib

from tieout.documents import json_text


def digest_of(value: object) -> str:
    """SHA-256 of a value as UTF-8 JSON with sorted keys and no spaces."""
    return hashlib.sha256(json_text.dumps(value, sort_keys=True)).hexdigest()
