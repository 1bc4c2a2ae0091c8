"""The HTML report of a replay."""

from tieout.documents.files import StrPath
from tieout.replays import wording
from tieout.replays.result import Replay
from tieout.reports.excerpts import Excerpt, excerpt
from tieout.reports.page import write_page
from tieout.transcripts.logs import Transcript

#: Of conversations, and of the rows of each table. A browser slows down past this; the JSON has them all.
MOST_SHOWN = 1000


class ReplayReport:
    """Keeps the conversations that have findings as they stream by."""

    def __init__(self) -> None:
        self._excerpts: list[Excerpt] = []
        self._left_out = 0

    def watch(self, transcript: Transcript, part: Replay) -> None:
        if not (part.findings or part.attempts or part.unsupported):
            return
        if len(self._excerpts) < MOST_SHOWN:
            self._excerpts.append(excerpt(transcript, part))
        else:
            self._left_out += 1

    def write(self, path: StrPath, result: Replay) -> None:
        anchors = {(each.file, each.index): f"c{number}" for number, each in enumerate(self._excerpts)}
        rules = result.by_rule()
        write_page(
            path,
            "replay.html",
            result=result,
            wording=wording,
            rules=rules,
            longest=max((rule.findings + rule.attempts for rule in rules), default=1),
            excerpts=self._excerpts,
            anchors=anchors,
            left_out=self._left_out,
            most=MOST_SHOWN,
        )
