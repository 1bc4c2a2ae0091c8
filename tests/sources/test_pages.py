"""A feed is read to its last page, or gives no answer."""

import json
from contextlib import nullcontext
from urllib.parse import parse_qs, urlsplit

import pytest

import tieout
from support.feed import serve
from tieout.errors import UnavailableError
from tieout.scoring.source_spec import SourceSpec
from tieout.sources.connections import Connection, Connections

LAST = 3


def read(answer, subject, query="", **spec):
    """The record, and the requests that it took."""
    with serve(answer) as (address, seen):
        feed = Connection(f"http://{address}/orders{query}", {"Authorization": "Bearer t"})
        return Connections({"it": feed}, None).read(SourceSpec("it", **spec), subject), seen


def page_of(request):
    return int(parse_qs(urlsplit(request.path).query).get("page", [1])[0])


def linked(link, last=LAST, body=lambda page: [{"id": page}]):
    def answer(request):
        page = page_of(request)
        header = link.format(host=request.headers["Host"], page=page + 1)
        return 200, json.dumps(body(page)).encode(), *([("Link", header)] if page < last else [])

    return answer


def with_field(field):
    def answer(request):
        page = page_of(request)
        return 200, json.dumps({"data": [{"id": page}]} | field(page + 1 if page < LAST else None)).encode()

    return answer


@pytest.mark.parametrize(
    "link",
    [
        '<http://{host}/orders?page={page}>; rel="next"',
        "</orders?page=1>; rel=first, <?page={page}>; rel=next",
        '<orders?page={page}>; title="more"; rel="Next last"',
        '<?page={page}>; REL="next"',
        '<?page={page}&fields=a;b,c>; crossorigin; title="x=1; y, z"; rel="next"',
        '<?page=1>; title="; rel=next"; rel=first, ?page={page}; rel=next',
    ],
)
def test_a_link_header_is_followed_with_the_connections_secrets(link):
    record, seen = read(linked(link), {"id": LAST}, "?key=k")
    assert record == {"id": LAST}
    assert [("key=k" in each.path, each.headers["Authorization"]) for each in seen] == [
        (True, "Bearer t")
    ] * 3
    assert read(linked(link), {"id": 9})[0] is None
    assert read(linked(link), {})[0] == [{"id": 1}, {"id": 2}, {"id": 3}]


def test_a_field_that_the_profile_names_is_followed():
    by_address = with_field(lambda page: {"links": {"then": page and f"/orders?page={page}"}})
    assert read(by_address, {"id": LAST}, at="/data", next="/links/then")[0] == {"id": LAST}
    by_token = with_field(lambda page: {"cursor": page} if page else {})
    assert read(by_token, {"id": LAST}, at="/data", next="/cursor", next_parameter="page")[0] == {"id": LAST}


def test_pages_of_an_object_by_id():
    answer = linked("<?page={page}>; rel=next", body=lambda page: {"orders": {f"A-{page}": {"n": page}}})
    assert read(answer, {"id": "A-2"}, at="/orders/{id}")[0] == {"n": 2}


NEXT = "<?page={page}>; rel=next"


@pytest.mark.parametrize(
    ("answer", "spec", "message"),
    [
        (linked(NEXT, last=99), {"max_pages": 5}, "more pages than max_pages, 5"),
        (linked("<?page=2>; rel=next", last=99), {}, "in a circle"),
        (linked("<https://{host}/orders>; rel=next"), {}, "another host"),
        (lambda request: linked(NEXT)(request) if page_of(request) < 2 else (404, b""), {}, "status 404"),
        (linked(NEXT, body=lambda page: [] if page < 2 else {"error": 1}), {}, "another shape"),
        (linked(NEXT, body=lambda page: [{"id": LAST}]), {}, "several rows"),
        (linked(NEXT, body=lambda page: {"rows": []}), {}, "further pages"),
        (with_field(lambda page: {"has_more": True}), {"at": "/data"}, "/has_more says that there is more"),
        (
            with_field(lambda page: {"meta": {"nextCursor": "x"}}),
            {"at": "/data", "next": "/nxt"},
            "nextCursor",
        ),
    ],
)
def test_a_feed_that_is_not_read_to_its_end_gives_no_answer(answer, spec, message):
    with pytest.raises(UnavailableError, match=message):
        read(answer, {"id": LAST}, **spec)


@pytest.mark.parametrize(
    ("fields", "headers", "has_more"),
    [
        ({"total_count": 2}, {}, True),
        ({"total": 2, "limit": 1}, {}, True),
        ({"meta": {"current_page": 1, "last_page": 3}}, {}, True),
        ({"page": {"totalPages": 3}}, {}, True),
        ({"isLast": False}, {}, True),
        ({"next-offset": 1}, {}, True),
        ({"@odata.nextLink": "x"}, {}, True),
        ({"links": [{"rel": "next", "href": "x"}]}, {}, True),
        ({}, {"X-Next-Page": "2"}, True),
        ({}, {"X-Total-Count": "2"}, True),
        ({}, {"Content-Range": "0-0/2"}, True),
        *(({name: 2}, {}, True) for name in ("total", "count", "totalSize", "numFound", "pages", "offset")),
        *(
            ({name: "abc"}, {}, True)
            for name in ("cursor", "continuationToken", "offset", "marker", "_scroll_id")
        ),
        ({"total": "2"}, {}, True),
        ({"total": {"value": 2, "relation": "eq"}}, {}, True),
        ({"paging": {"cursors": {"after": "abc"}}}, {}, True),
        ({"done": False}, {}, True),
        ({"weiter": "/orders?page=2"}, {}, True),
        ({}, {"X-MS-Continuation": "abc"}, True),
        ({"cursor": "abc", "has_more": False}, {}, False),
        ({"pageInfo": {"endCursor": "abc", "hasNextPage": False}}, {}, False),
        ({"count": 1, "offset": 0, "cursor": None, "limit": 50, "self": "/orders?page=1"}, {}, False),
        ({"total": 900, "currency": "EUR", "next_invoice": "A-2", "last": "A-1"}, {}, False),
        ({"total": 1, "page": 1, "total_pages": 1, "isLast": True, "links": [{"rel": "self"}]}, {}, False),
        ({}, {"X-Next-Page": "", "X-Total-Count": "1", "X-Has-More": "false"}, False),
    ],
)
def test_a_record_is_absent_only_if_nothing_tells_of_more(fields, headers, has_more):
    def answer(request):
        return 200, json.dumps({"result": {"data": [{"id": 1}]} | fields}).encode(), *headers.items()

    if has_more:
        with pytest.raises(UnavailableError, match="not read to its end"):
            read(answer, {"id": 2}, at="/result/data")
    else:
        assert read(answer, {"id": 2}, at="/result/data")[0] is None


def test_a_next_field_that_the_profile_misspells_is_a_sign_of_more():
    answer = with_field(lambda page: {"links": {"following": page and f"/orders/p{page}"}})
    for misspelt in ("/links/folowing", "/link/following", "/following"):
        with pytest.raises(UnavailableError, match="/links/following says"):
            read(answer, {"id": LAST}, at="/data", next=misspelt)
    assert read(with_field(lambda page: {"name": "x"}), {"id": LAST}, at="/data", next="/more")[0] is None


def test_a_token_or_an_offset_that_the_last_page_repeats_is_no_sign():
    answer = with_field(
        lambda page: {"next": page, "offset": (page or 4) - 2, "cursor": str((page or 4) - 1)}
    )
    assert read(answer, {"id": 9}, at="/data", next="/next", next_parameter="page")[0] is None


@pytest.mark.parametrize(
    ("fields", "query", "has_more"),
    [
        ({"limit": 2}, "", True),
        ({}, "?per_page=2", True),
        ({"total": 31}, "", True),
        ({"total": 30}, "", False),
        ({"limit": 3}, "", False),
        ({"limit": 2, "total": 2}, "", False),
        ({"limit": 2, "next": None}, "", False),
    ],
)
def test_a_full_page_may_not_be_the_last_and_a_sum_is_no_count(fields, query, has_more):
    def answer(request):
        return 200, json.dumps({"data": [{"id": 1, "amount": 10}, {"id": 2, "amount": 20}]} | fields).encode()

    assert read(answer, {"id": 2}, query, at="/data")[0]["amount"] == 20
    with pytest.raises(UnavailableError, match="not read to its end") if has_more else nullcontext():
        assert read(answer, {"id": 3}, query, at="/data")[0] is None


@pytest.mark.parametrize(
    ("body", "spec"),
    [
        ({"data": [], "errors": [{"message": "rate limited"}]}, {"at": "/data"}),
        ({"data": [], "success": False}, {"at": "/data"}),
        ({"data": None, "errors": ["timeout"]}, {"at": "/data", "path": "/{id}"}),
        ({"error": "quota exceeded"}, {"at": "/{id}"}),
    ],
)
def test_a_failure_with_status_200_does_not_show_that_a_record_is_missing(body, spec):
    with pytest.raises(UnavailableError, match="says that it failed"):
        read(lambda request: (200, json.dumps(body).encode()), {"id": 1}, **spec)


@pytest.mark.parametrize(
    ("body", "spec", "record"),
    [
        ({"data": [], "errors": [], "ok": True}, {"at": "/data"}, None),
        ({"data": [{"id": 2}], "errors": ["1 was refused"]}, {"at": "/data"}, None),
        ({"success": False, "error": "declined"}, {"path": "/{id}"}, {"success": False, "error": "declined"}),
        ({"tags": ["a"], "done": False}, {"path": "/{id}"}, {"tags": ["a"], "done": False}),
    ],
)
def test_a_records_own_fields_are_no_sign_of_failure_or_of_more(body, spec, record):
    assert read(lambda request: (200, json.dumps(body).encode()), {"id": 1}, **spec)[0] == record


def test_a_record_whose_list_goes_on_is_not_taken_for_whole():
    with pytest.raises(UnavailableError, match="further pages"):
        read(lambda request: (200, b'{"orders": [1, 2], "has_more": true}'), {"id": 1}, path="/{id}")


def test_another_server_is_sent_nothing():
    with (
        serve(lambda request: (200, b"[]")) as (other, seen),
        pytest.raises(UnavailableError, match="another"),
    ):
        read(linked(f"<http://{other}/orders>; rel=next"), {"id": 1})
    assert not seen


@pytest.mark.parametrize("line", ['next = "links.next"', 'next_parameter = "page"', "max_pages = 0"])
def test_faulty_options_are_refused(line):
    with pytest.raises(tieout.InputError, match=f"profile:3.*{line.split()[0]}"):
        tieout.Profile.parse(f'[source]\nconnection = "it"\n{line}')
