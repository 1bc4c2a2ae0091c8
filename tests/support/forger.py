"""A dishonest operator, who holds every key of a workspace and can sign any ledger at all."""

from hashlib import sha256

import msgspec

import tieout
from tieout.documents import json_text
from tieout.evidence import dsse, entries, keys, kinds, signing
from tieout.evidence.merkle import Frontier


class Forger:
    """Change `statements`, which are plain data, and `verify` signs and chains them anew."""

    def __init__(self, desk):
        self.desk, self.trust = desk, desk.workspace.trust()
        self.origin = self.trust["origin"]
        with desk.runtime.reading() as view:
            active = view.registry.active_keys
        self.reconciler, self.attestor = (
            desk.runtime.service_keys.signer(active[name]) for name in ("reconciler", "attestor")
        )
        lines = [json_text.loads(line, "line") for line in desk.export().read_bytes().splitlines()]
        self.statements = [
            json_text.loads(dsse.from_base64(line["envelope"]["payload"]), "entry") for line in lines
        ]

    def last(self, kind):
        """The newest statement of a kind."""
        return next(each for each in reversed(self.statements) if _kind(each) == kind)

    def body(self, kind):
        return self.last(kind)["predicate"]["body"]

    def append(self, kind, body):
        predicate = self.statements[-1]["predicate"] | {"body": msgspec.to_builtins(body)}
        self.statements.append(
            self.statements[-1] | {"predicateType": entries.predicate_type(kind), "predicate": predicate}
        )

    def key_of(self, name):
        """The holder's key, as the auditor's trust file has it."""
        return next(key for key in self.trust["keys"] if key["name"] == name)

    def lines(self):
        tree, previous, lines = Frontier(), entries.NO_PREVIOUS, []
        for index, statement in enumerate(self.statements):
            kind, predicate = (
                _kind(statement),
                statement["predicate"] | {"index": index, "previous": previous},
            )
            payload = json_text.dumps(statement | {"predicate": predicate})
            envelope = keys.seal(self.reconciler, entries.PAYLOAD_TYPE, payload)
            if kind in kinds.BY_NAME and kinds.BY_NAME[kind].attest:
                envelope = keys.countersign(self.attestor, envelope, payload)
            digest = sha256(json_text.dumps(envelope)).hexdigest()
            entry = entries.Entry(index, kind, predicate["time"], previous, digest, envelope)
            tree.append(entry.hash())
            previous = entry.hash().hex()
            lines.append(json_text.loads(json_text.dumps(entry), "entry"))
        lines[-1]["checkpoint"] = signing.sign_checkpoint(self.attestor, self.origin, tree.size, tree.root())
        return lines

    def verify(self, lines=None, checkpoint=None):
        path = self.desk.folder / "forged.jsonl"
        path.write_bytes(b"".join(json_text.dumps(line) + b"\n" for line in lines or self.lines()))
        return tieout.verify(path, self.trust, checkpoint)


def _kind(statement):
    return statement["predicateType"].split(":")[2]
