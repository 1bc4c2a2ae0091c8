"""Prints the seconds that checking an exported ledger's signatures takes, reading and decoding aside."""

import json
import sys
import time
from base64 import b64decode
from pathlib import Path

import nacl.signing

folder = Path(sys.argv[1])
trusted = json.loads((folder / "trust.json").read_bytes())["keys"]
keys = {key["id"]: nacl.signing.VerifyKey(b64decode(key["public_key"])) for key in trusted}


def checks(envelope):
    kind, payload = envelope["payloadType"].encode(), b64decode(envelope["payload"])
    message = b"DSSEv1 %d %b %d %b" % (len(kind), kind, len(payload), payload)
    for signature in envelope["signatures"]:
        yield keys[signature["keyid"]], message, b64decode(signature["sig"])
    if claim := json.loads(payload).get("predicate", {}).get("body", {}).get("claim"):
        yield from checks(claim)


seconds = 0
with (folder / "ledger.jsonl").open("rb") as lines:
    for line in lines:
        prepared, start = list(checks(json.loads(line)["envelope"])), time.perf_counter()
        for key, message, signature in prepared:
            key.verify(message, signature)
        seconds += time.perf_counter() - start
print(seconds)
