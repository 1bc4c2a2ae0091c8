"""One ZIP file with all that an auditor needs, whose parts fit together while the ledger is written to."""

import json
import zipfile
from collections.abc import Iterator

from tieout.documents import json_text
from tieout.workspace.ledger import exports
from tieout.workspace.runtime import Runtime

COMMAND = "tieout verify ledger.jsonl --trust trust.json --checkpoint checkpoint.txt"

_README = f"""\
ledger.jsonl    every entry of the ledger, one a line
trust.json      the public keys
checkpoint.txt  the size and root of exactly these entries, signed

To check them, on any machine and without a network:

    {COMMAND}

That shows that these files agree with each other. To know that nothing was rewritten, keep trust.json
and checkpoint.txt where the ledger's operators cannot change them, and give those copies to the same
command when you check the next download.
"""


class _Outlet:
    """Takes what `zipfile` writes. It cannot seek, so `zipfile` never goes back."""

    def __init__(self) -> None:
        self._pieces: list[bytes] = []

    def write(self, data: bytes, /) -> int:
        self._pieces.append(bytes(data))
        return len(data)

    def flush(self) -> None:
        pass

    def close(self) -> None:
        pass

    def drain(self) -> list[bytes]:
        pieces, self._pieces = self._pieces, []
        return [piece for piece in pieces if piece]


def pieces(runtime: Runtime) -> Iterator[bytes]:
    """The file, in flat memory.

    The checkpoint is the one that closes the export. The keys are read last, so none that signed is missing.
    """
    outlet, line = _Outlet(), b""
    with zipfile.ZipFile(outlet, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("README.txt", _README)
        with archive.open("ledger.jsonl", "w", force_zip64=True) as member:
            for line in exports.ledger_lines(runtime):
                member.write(line)
                yield from outlet.drain()
        archive.writestr("checkpoint.txt", json.loads(line)["checkpoint"])
        archive.writestr("trust.json", json_text.dumps_pretty(exports.trust_file(runtime)))
    yield from outlet.drain()
