"""Files, feeds and functions."""

import json
import threading
from decimal import Decimal

import pytest

from support.feed import serve
from tieout.errors import UnavailableError
from tieout.scoring.source_spec import SourceSpec
from tieout.sources.connections import Connection, Connections


@pytest.fixture
def read(tmp_path):
    def run(connection, subject, **spec):
        return Connections({"it": connection}, tmp_path).read(SourceSpec("it", **spec), subject)

    return run


def test_a_json_file_by_pointer_or_by_row(read, tmp_path):
    (tmp_path / "a.json").write_text(json.dumps({"by_id": {"a/b": {"n": 1}}, "rows": [{"id": 7}, {"id": 8}]}))
    assert read("a.json", {"id": "a/b"}, at="/by_id/{id}") == {"n": 1}
    assert read("a.json", {"id": "other"}, at="/by_id/{id}") is None
    assert read("a.json", {"id": "8"}, at="/rows") == {"id": 8}
    assert read("a.json", {"order": 9}, at="/rows", where={"id": "order"}) is None


@pytest.mark.parametrize(
    ("content", "spec", "message"),
    [
        ('{"renamed": {}}', {"at": "/orders/{id}"}, "has no 'orders'"),
        ('[{"id": 1}, {"id": 1}]', {}, "several rows"),
        ('[{"number": 1}]', {}, "no row has a column 'id'"),
        ('[{"id": 1}', {}, "a.json:1:11: not valid JSON"),
        ("{}", {"query": "select 1"}, "query does not apply to a file"),
        (None, {}, "No such file"),
    ],
)
def test_a_broken_file_is_never_a_missing_subject(read, tmp_path, content, spec, message):
    if content:
        (tmp_path / "a.json").write_text(content)
    with pytest.raises(UnavailableError, match=message):
        read("a.json", {"id": 1}, **spec)


@pytest.mark.parametrize(
    "content",
    [
        b"id,total,count\n007,1234.50,3\n008,2,4\n",
        "Report\r\n\r\n ID ;total;count\r\n007;1.234,50;3\r\n008;2,00;4\r\n".encode("utf-16"),
    ],
)
def test_a_csv_file_is_typed_by_column(read, tmp_path, content):
    (tmp_path / "a.csv").write_bytes(content)
    assert repr(list(read("a.csv", {"id": "007"}).values())) == repr(["007", Decimal("1234.50"), 3])
    assert read("a.csv", {"id": 7}) is None


def test_a_changed_file_is_read_again(tmp_path):
    connections = Connections({"it": "a.json"}, tmp_path)
    for number in (1, 2):
        (tmp_path / "a.json").write_text(f'{{"n": {number}}}')
        assert connections.read(SourceSpec("it"), {}) == {"n": number}


def test_a_feed_gets_the_subject_escaped_and_the_secret_as_a_header(read, monkeypatch):
    monkeypatch.setenv("FEED_TOKEN", "s3cret")
    with serve(lambda request: (200, b'{"data": {"n": 1}}')) as (address, seen):
        feed = Connection(f"http://{address}/v1?k=1", {"Authorization": "Bearer ${FEED_TOKEN}"})
        assert read(feed, {"id": "../a b?"}, path="orders/{id}", at="/data") == {"n": 1}
        with pytest.raises(UnavailableError, match="cannot stand in a URL"):
            read(feed, {"id": ".."}, path="orders/{id}")
    [request] = seen
    assert (request.command, request.path) == ("GET", "/v1/orders/..%2Fa%20b%3F?k=1")
    assert request.headers["Authorization"] == "Bearer s3cret"


@pytest.mark.parametrize(
    ("status", "body", "message"), [(500, b"", "status 500"), (302, b"", "status 302"), (200, b"<p>", "JSON")]
)
def test_a_feed_at_fault_is_no_answer(read, status, body, message):
    with (
        serve(lambda request: (status, body)) as (address, seen),
        pytest.raises(UnavailableError, match=message),
    ):
        read(f"http://{address}", {})
    assert len(seen) == 1


def test_404_is_a_missing_subject_only_where_the_path_names_one(read):
    with serve(lambda request: (404, b"")) as (address, _):
        assert read(f"http://{address}", {"id": 1}, path="orders/{id}") is None
        with pytest.raises(UnavailableError, match="status 404"):
            read(f"http://{address}", {"id": 1}, path="orders")


def test_a_silent_feed_or_function_is_given_up(read):
    done = threading.Event()
    with serve(lambda request: done.wait() and (200, b"{}")) as (address, _):
        for connection in (f"http://{address}", lambda subject: done.wait()):
            with pytest.raises(UnavailableError, match=r"no answer in 0\.1 seconds"):
                read(connection, {}, timeout=0.1)
        done.set()


def test_functions_sync_async_and_by_name(read, tmp_path):
    async def later(subject):
        return subject

    (tmp_path / "own_books.py").write_text("def record(subject):\n    return subject\n")
    for connection in (dict, later, "python:own_books:record"):
        assert read(connection, {"id": 1}) == {"id": 1}


def test_a_functions_error_is_named_without_its_message(read):
    with pytest.raises(UnavailableError) as caught:
        read(lambda subject: subject["s3cret"], {})
    assert str(caught.value) == "source 'it': the function raised KeyError"
