"""The HTML report of a replay or a scan."""

from tieout.documents.files import StrPath
from tieout.replays import wording
from tieout.replays.result import LocatedFinding, Replay
from tieout.reports.excerpts import Excerpt, excerpt
from tieout.reports.page import write_page
from tieout.transcripts.logs import Transcript

#: A browser slows down past this many conversations. Later findings are shown without theirs.
MOST_SHOWN = 1000


class ReplayReport:
    """Keeps the conversations that have findings as they stream by."""

    def __init__(self) -> None:
        self._excerpts: list[Excerpt] = []
        #: Those that only have something unchecked. They come last, and crowd out no finding.
        self._gaps: list[Excerpt] = []
        #: The identities of the findings that stand in an excerpt. Two findings may be equal.
        self._shown: set[int] = set()

    def watch(self, transcript: Transcript, part: Replay) -> None:
        """Keep an excerpt of a conversation if its own result, `part`, has anything to show."""
        kept = self._excerpts if part.findings or part.attempts or part.unsupported else self._gaps
        if (_items(part) or part.unsupported) and len(kept) < MOST_SHOWN:
            kept.append(excerpt(transcript, part))
            self._shown.update(id(item) for item in _items(part) if item.message < len(transcript.messages))

    def write(self, path: StrPath, result: Replay, command: str) -> None:
        """Write the page. `command` is "replay" or "scan", and names the template."""
        numbers = {id(item): number for number, item in enumerate(_items(result))}
        rules = result.by_rule()
        write_page(
            path,
            f"{command}.html",
            result=result,
            wording=wording,
            rules=rules,
            gaps=wording.gaps(result),
            longest=max((rule.findings + rule.attempts for rule in rules), default=1),
            excerpts=self._excerpts + self._gaps,
            anchor=lambda item: f"f{numbers[id(item)]}" if id(item) in numbers else None,
            apart={
                name: [item for item in getattr(result, name) if id(item) not in self._shown]
                for name in ("findings", "attempts", "unchecked")
            },
        )


def _items(result: Replay) -> list[LocatedFinding]:
    return result.findings + result.attempts + result.unchecked
