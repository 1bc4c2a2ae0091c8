"""Where the parts of conversations wait until the last log is read, since they may lie anywhere in any.

They wait in a temporary database, so that memory holds one trace or one conversation at a time.
"""

import pickle
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any

from tieout.transcripts.formats.format import TraceSpan
from tieout.transcripts.marks import Marks, digest, response_mark
from tieout.transcripts.spans import read_trace
from tieout.transcripts.steps import Step, StepKind

_TABLES = """
    pragma cache_size = -512;
    pragma journal_mode = off;
    create table spans (trace, body);
    create index spans_by_trace on spans (trace);
    create table parts (id integer primary key, start, position, is_step, circle, body);
    create table circles (id integer primary key, merged_into, thread);
    create table names (key primary key, circle) without rowid;
    create table wholes (key primary key, size, gist) without rowid;
    create table marks (key, is_taken, circle, file, part);
    create index marks_by_key on marks (key, is_taken);
    create index marks_by_file on marks (key, is_taken, file);
    create index marks_by_circle on marks (key, circle);
    create table wants (key, start, circle, file, part);
    create index wants_by_key on wants (key, start);
    create index wants_by_part on wants (part);
    create table follows (part, earlier, primary key (part, earlier)) without rowid;
"""
#: Within a file, what is complete at once comes first, then requests and single messages, then traces.
_AT_ONCE, _IN_TURN, _TRACES = range(3)


class PartPool:
    """A circle is a set of parts known to belong to one conversation. Circles merge as links show.

    A step leaves marks for its successor. Files come in any order, so one that misses its predecessor leaves
    a want. `ages` has each file's place in time, for parts whose own times do not tell their order.
    """

    def __init__(self, ages: Sequence[int]) -> None:
        self._database = sqlite3.connect("")
        self._database.executescript(_TABLES)
        self._ages = ages
        self._count = self._circles = 0
        self._last_start: dict[int, int] = {}
        self._is_reordered = False
        self.is_empty = True
        self.files_in_traces: set[int] = set()
        """Those with a span of a trace that holds messages, even if that span holds none."""

    def close(self) -> None:
        """Delete the temporary database."""
        self._database.close()

    def add_spans(self, spans: Iterable[TraceSpan]) -> None:
        """Spans without the id of a trace are one trace in each file."""
        rows = ((span.file if span.trace == "None" else span.trace, pickle.dumps(span)) for span in spans)
        self._database.executemany("insert into spans values (?, ?)", rows)
        self.is_empty = False

    def add_step(self, step: Step) -> None:
        """A request without a time is taken to follow the one before it in its file."""
        self._last_start = {step.file: step.start or self._last_start.get(step.file, 0)}
        self._add(step, step.file, start=self._last_start[step.file])

    def add_loose(self, part: object, file: int, conversation: object) -> int:
        """Keep one message or chunk, after the others of its conversation. Gives the part's number."""
        self._add(part, file, circle=self._named(digest(["loose", conversation])))
        return self._count

    def date_loose(self, first: int, file: int, start: int) -> None:
        """The single messages of a file, from this part on, keep their order and take one time."""
        query = "update parts set start = ? where id >= ? and not is_step"
        self._database.execute(query, (self._when(start, file), first))

    def add_alone(self, part: object, file: int, *, is_in_turn: bool) -> None:
        """Keep something that is complete, only so that it keeps its place in the order of the logs."""
        self._add(part, file, circle=self._new_circle(None), tier=_IN_TURN if is_in_turn else _AT_ONCE)

    def differs(self, name: object, content: Sequence[object]) -> bool:
        """Whether something else went by this name before. What only goes on from it does not differ."""
        key = digest(name)
        earlier = self._one("select size, gist from wholes where key = ?", key)
        if earlier and earlier[1] != digest(content[: earlier[0]]):
            return True
        self._database.execute("replace into wholes values (?, ?, ?)", (key, len(content), digest(content)))
        return False

    def groups(self) -> Iterator[Iterator[Any]]:
        """The parts of each conversation in the order of time. A file's traces come last, by their start."""
        traces = self._database.execute("select trace, body from spans order by trace, rowid")
        for _, rows in groupby(traces, lambda row: row[0]):
            spans = [pickle.loads(body) for _, body in rows]
            files = {span.file for span in spans}
            for step in read_trace(spans):
                self._add(step, step.file, start=step.start, tier=_TRACES)
                self.files_in_traces |= files if step.kind is not StepKind.OTHER else set()
        self._link()
        self._database.execute("create index parts_by_circle on parts (circle, start)")
        for (circle,) in self._database.execute("select circle from parts group by 1 order by min(position)"):
            rows = self._database.execute(
                "select id from parts where circle = ? order by start, id", (circle,)
            )
            numbers = (number for (number,) in rows)
            yield map(self._part, self._after_predecessors(list(numbers)) if self._is_reordered else numbers)

    def _after_predecessors(self, numbers: list[int]) -> Iterator[int]:
        places = {number: place for place, number in enumerate(numbers)}
        waiting = [(number, False) for number in reversed(numbers)]
        while waiting:
            number, is_ready = waiting.pop()
            if is_ready:
                yield number
            elif places.pop(number, None) is not None:
                rows = self._database.execute("select earlier from follows where part = ?", (number,))
                earlier = sorted((each for (each,) in rows if each in places), key=lambda each: -places[each])
                waiting += [(number, True), *((each, False) for each in earlier)]

    def _add(
        self, part: object, file: int, *, start: int = 0, circle: int | None = None, tier: int = _IN_TURN
    ) -> None:
        self._count, self.is_empty = self._count + 1, False
        position = f"{file:09}{tier}{start if tier == _TRACES else self._count:030}"
        row = (self._count, self._when(start, file), position, circle is None, circle, pickle.dumps(part))
        self._database.execute("insert into parts values (?, ?, ?, ?, ?, ?)", row)

    def _when(self, start: int, file: int) -> str:
        return f"{start:030}{self._ages[file]:09}"

    def _part(self, number: int) -> Any:
        return pickle.loads(self._one("select body from parts where id = ?", number)[0])

    def _one(self, query: str, *values: object) -> Any:
        return self._database.execute(query, values).fetchone()

    def _link(self) -> None:
        """Place each step, in the order of time. Only at the end is it known which circles were merged."""
        self._database.execute("create table placed (id integer primary key, circle)")
        for (number,) in self._database.execute("select id from parts where is_step order by start, id"):
            self._database.execute(
                "insert into placed values (?, ?)", (number, self._place(self._part(number), number))
            )
        for number, circle in self._database.execute("select id, circle from placed"):
            self._database.execute(
                "update parts set circle = ? where id = ?", (self._root(circle)[0], number)
            )

    def _place(self, step: Step, number: int) -> int:
        """The circle of a step, merged with every circle that the step links it to."""
        circles = self._circles
        if step.thread:
            circle = self._named(digest(["thread", step.thread]), step.thread)
        elif step.trace:
            circle = self._named(digest(["trace", step.file if step.trace == "None" else step.trace]))
        else:
            circle = self._new_circle(None)
        marks = Marks(step)
        for key, may_share in marks.sought(is_alone=self._circles > circles):
            if found := self._take(key, circle, step.file, may_share=may_share):
                circle = self._merge(circle, found[0])
                self._database.execute("insert or ignore into follows values (?, ?)", (number, found[1]))
                break
            if step.previous_id or (len(self._ages) > 1 and step.kind is StepKind.REQUEST):
                want = (key, "" if step.previous_id else str(step.start), circle, step.file, number)
                self._database.execute("insert into wants values (?, ?, ?, ?, ?)", want)
        for key in marks.left():
            successor = self._meet_want(key, step, number, circle)
            circle = self._merge(circle, successor) if successor else circle
            mark = (key, successor is not None, circle, step.file, number)
            self._database.execute("insert into marks values (?, ?, ?, ?, ?)", mark)
        return circle

    def _meet_want(self, key: bytes, step: Step, number: int, circle: int) -> int | None:
        """The circle of a step that came too early: it names this one, or is as old and in another file."""
        query = "select rowid, circle, part from wants where key = ? and start = ? and file != ? limit 16"
        names_it = step.response_id and key == response_mark(step.response_id)
        values = (key, "", -1) if names_it else (key, str(step.start), step.file)
        thread = self._root(circle)[1]
        for row, other, part in self._database.execute(query, values).fetchall():
            if thread is None or self._root(other)[1] in (None, thread):
                # Its later wants are of older steps, which this one now seeks in its place.
                self._database.execute("delete from wants where part = ? and rowid >= ?", (part, row))
                self._database.execute("insert or ignore into follows values (?, ?)", (part, number))
                self._is_reordered = True
                return int(other)
        return None

    def _take(self, key: bytes, circle: int, file: int, *, may_share: bool) -> tuple[int, int] | None:
        """The circle and the part that left a mark last, in this file if any did.

        Two customers may open alike, so a mark serves one successor.
        """
        own, thread = self._root(circle)
        candidates = (
            mark
            for is_taken in range(1 + may_share)
            for marks in (
                self._marks("marks_by_circle", "and circle = ?", key, is_taken, own),
                self._marks("marks_by_file", "and file = ?", key, is_taken, file),
                self._marks("marks_by_key", "", key, is_taken) if len(self._ages) > 1 else (),
            )
            for mark in marks
        )
        for row, other, part in candidates:
            if thread is None or self._root(other)[1] in (None, thread):
                self._database.execute("update marks set is_taken = 1 where rowid = ?", (row,))
                return other, part
        return None

    def _marks(self, index: str, condition: str, *values: object) -> Iterator[tuple[int, int, int]]:
        query = f"select rowid, circle, part from marks indexed by {index} where key = ? and is_taken = ?"
        yield from self._database.execute(
            f"{query} {condition} order by rowid desc limit 16", values
        ).fetchall()

    def _named(self, key: bytes, thread: str | None = None) -> int:
        if found := self._one("select circle from names where key = ?", key):
            return int(found[0])
        circle = self._new_circle(thread)
        self._database.execute("insert into names values (?, ?)", (key, circle))
        return circle

    def _new_circle(self, thread: str | None) -> int:
        self._circles += 1
        self._database.execute("insert into circles values (?, null, ?)", (self._circles, thread))
        return self._circles

    def _root(self, circle: int) -> tuple[int, str | None]:
        """The circle that one has been merged into, and the id of its conversation."""
        while True:
            merged_into, thread = self._one("select merged_into, thread from circles where id = ?", circle)
            if merged_into is None:
                return circle, thread
            circle = merged_into

    def _merge(self, one: int, other: int) -> int:
        """Conversations with different ids stay apart."""
        (older, first), (newer, second) = sorted(
            (self._root(one), self._root(other)), key=lambda root: root[0]
        )
        if older == newer:
            return older
        if first and second and first != second:
            return one
        self._database.execute("update circles set merged_into = ? where id = ?", (older, newer))
        self._database.execute("update circles set thread = ? where id = ?", (first or second, older))
        return older
