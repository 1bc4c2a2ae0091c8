"""Where the parts of conversations wait until the end of their file, since they may lie anywhere in it.

They wait in a temporary database, so that memory holds one trace or one conversation at a time.
"""

import pickle
import sqlite3
from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from typing import Any

from tieout.transcripts.formats.format import Span
from tieout.transcripts.marks import Marks, digest, response_mark
from tieout.transcripts.spans import read_trace
from tieout.transcripts.steps import Step

_TABLES = """
    pragma cache_size = -512;
    pragma journal_mode = off;
    create table spans (trace, body);
    create index spans_by_trace on spans (trace);
    create table parts (id integer primary key, start, position, is_step, circle, body);
    create table circles (id integer primary key, merged_into, thread);
    create table names (key primary key, circle) without rowid;
    create table marks (key, is_taken, circle);
    create index marks_by_key on marks (key, is_taken);
    create index marks_by_circle on marks (key, circle);
"""


class Pool:
    """A circle is a set of parts known to belong to one conversation. Circles merge as links show."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("")
        self._database.executescript(_TABLES)
        self._count = self._circles = self._last_start = 0

    def close(self) -> None:
        self._database.close()

    def add_spans(self, spans: Iterable[Span]) -> None:
        self._database.executemany(
            "insert into spans values (?, ?)", ((span.trace, pickle.dumps(span)) for span in spans)
        )

    def add_step(self, step: Step) -> None:
        """A request without a time is taken to follow the one before it."""
        self._last_start = step.start or self._last_start
        self._add(step, self._last_start, None, None)

    def add_loose(self, part: object, thread: str | None) -> None:
        """Keep one message or chunk, after the others with the same id of a conversation."""
        self._add(part, 0, None, self._named(digest(["loose", thread])))

    def add_alone(self, part: object) -> None:
        """Keep something that is complete, only so that it keeps its place in the file's order."""
        self._add(part, 0, None, self._new_circle(None))

    def groups(self) -> Iterator[Iterator[Any]]:
        """The parts of each conversation in the order of time. Traces come last, the first to start first."""
        traces = self._database.execute("select trace, body from spans order by trace, rowid")
        for _, rows in groupby(traces, lambda row: row[0]):
            for step in read_trace(_load(body) for _, body in rows):
                self._add(step, step.start, f"1{step.start:030}", None)
        self._link()
        self._database.execute("create index parts_by_circle on parts (circle, start)")
        for (circle,) in self._database.execute("select circle from parts group by 1 order by min(position)"):
            rows = self._database.execute(
                "select body from parts where circle = ? order by start, id", (circle,)
            )
            yield (_load(body) for (body,) in rows)

    def _add(self, part: object, start: int, position: str | None, circle: int | None) -> None:
        self._count += 1
        row = (
            self._count,
            f"{start:030}",
            position or f"0{self._count:030}",
            circle is None,
            circle,
            pickle.dumps(part),
        )
        self._database.execute("insert into parts values (?, ?, ?, ?, ?, ?)", row)

    def _part(self, number: int) -> Any:
        return _load(self._one("select body from parts where id = ?", number)[0])

    def _one(self, query: str, *values: object) -> Any:
        return self._database.execute(query, values).fetchone()

    def _link(self) -> None:
        """Place each step, in the order of time. Only at the end is it known which circles were merged."""
        self._database.execute("create table placed (id integer primary key, circle)")
        for (number,) in self._database.execute("select id from parts where is_step order by start, id"):
            self._database.execute(
                "insert into placed values (?, ?)", (number, self._place(self._part(number)))
            )
        for number, circle in self._database.execute("select id, circle from placed"):
            self._database.execute(
                "update parts set circle = ? where id = ?", (self._root(circle)[0], number)
            )

    def _place(self, step: Step) -> int:
        """The circle of a step, merged with every circle that the step links it to."""
        circles = self._circles
        if step.thread:
            circle = self._named(digest(["thread", step.thread]), step.thread)
        else:
            circle = self._named(digest(["trace", step.trace])) if step.trace else self._new_circle(None)
        if step.previous_id:
            circle = self._merge(circle, self._marked(response_mark(step.previous_id), circle))
        marks = Marks(step)
        for key, may_share in marks.sought(is_alone=self._circles > circles):
            if (other := self._take(key, circle, may_share=may_share)) is not None:
                circle = self._merge(circle, other)
                break
        self._database.executemany(
            "insert into marks values (?, 0, ?)", ((key, circle) for key in marks.left())
        )
        if step.response_id and (
            waiting := self._one("select circle from names where key = ?", response_mark(step.response_id))
        ):
            circle = self._merge(circle, waiting[0])
        return circle

    def _marked(self, key: bytes, circle: int) -> int:
        """The circle that holds a response. If that has not come yet, the one in which to wait for it."""
        found = self._take(key, circle, may_share=True)
        return self._named(key) if found is None else found

    def _take(self, key: bytes, circle: int, *, may_share: bool) -> int | None:
        """The circle that left a mark last. Two customers may open alike, so a mark serves one successor."""
        own, thread = self._root(circle)
        candidates = chain(
            self._marks("marks_by_circle", "circle = ? and not is_taken", key, own),
            self._marks("marks_by_key", "is_taken = ?", key, 0),
            self._marks("marks_by_circle", "circle = ?", key, own) if may_share else (),
            self._marks("marks_by_key", "is_taken = ?", key, 1) if may_share else (),
        )
        for row, other in candidates:
            if thread is None or self._root(other)[1] in (None, thread):
                self._database.execute("update marks set is_taken = 1 where rowid = ?", (row,))
                return other
        return None

    def _marks(self, index: str, condition: str, key: bytes, value: int) -> Iterator[tuple[int, int]]:
        query = f"select rowid, circle from marks indexed by {index} where key = ? and {condition}"
        yield from self._database.execute(f"{query} order by rowid desc limit 16", (key, value)).fetchall()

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


def _load(body: bytes) -> Any:
    return pickle.loads(body)
