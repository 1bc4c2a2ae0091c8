"""The console, in real Chromium and over plain HTTP."""

import re
import subprocess
import sys

import pytest

import tieout
from support.browser import DESKTOP, PHONE, accessibility_faults, decide, scrolls_sideways
from support.desk import Desk
from support.policies import call
from support.served import Served

MARKUP = '"><img src=x onerror="document.title=1"><script>document.title=1</script>'


@pytest.fixture(params=["HTTP on SQLite", "HTTPS on PostgreSQL"])
def deployed(request, tmp_path):
    """A desk and its server, as on a laptop and as a team runs them."""
    if request.param == "HTTP on SQLite":
        yield request.getfixturevalue("desk"), request.getfixturevalue("served")
        return
    key, certificate = tmp_path / "key.pem", tmp_path / "chain.pem"
    request_options = ["-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=127.0.0.1"]
    subprocess.run(["openssl", "req", *request_options, "-keyout", key, "-out", certificate], check=True)
    desk = Desk(tmp_path, request.getfixturevalue("postgres").new_database())
    with desk.workspace, Served(desk.workspace, tls=(str(certificate), str(key))) as served:
        yield desk, served


def test_a_reviewer_approves_rejects_and_reinstates(deployed, visit):
    desk, served = deployed
    first = desk.reconcile(value=5)
    second = desk.workspace.reconcile(desk.research.sign(desk.claim(value=6)))
    page = visit(served.url, served.token("risk"), ignore_https_errors=True)
    [cookie] = page.context.cookies()
    assert cookie["secure"] == served.url.startswith("https:")
    page.locator(f'a[href="/requests/{first.request}"]').first.click()
    assert re.search(r"value.*5.*1000\.5", page.locator("tbody tr").first.inner_text(), re.DOTALL)

    page.get_by_role("button", name="Approve").click()
    assert desk.workspace.agent("trader").status == "ACTIVE"  # There was no reason.
    decide(page, "Approve", "It misstated the value.")
    assert "Approved by risk" in page.inner_text("main")
    assert desk.reconcile().status == "REJECTED"
    review = desk.workspace.entry(desk.workspace.request(first.request).decided_entry).body
    assert (review["ruling"]["reviewer"], review["method"]) == ("risk", "console")

    page.goto(f"/requests/{second.request}")
    decide(page, "Reject", "The books were late.")
    assert (desk.workspace.agent("research").status, desk.workspace.agent("research").watched) == (
        "ACTIVE",
        True,
    )

    page.goto("/agents/trader")
    decide(page, "Reinstate", "It is mended.")
    assert desk.reconcile().status == "CERTIFIED"

    page.goto("/ledger")
    page.get_by_label("Words").fill("misstated")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    assert page.locator("tbody tr").count() == 1
    page.goto(f"/ledger/{first.entry}")
    with page.expect_download() as download:
        page.locator('a[href$="/bundle"]').first.click()
    assert tieout.verify(download.value.path(), desk.workspace.trust()).verified
    assert desk.verify().verified


@pytest.mark.parametrize(("viewport", "scheme"), [(DESKTOP, "light"), (PHONE, "dark")])
def test_every_page_is_accessible_and_keeps_text_as_text(desk, served, visit, viewport, scheme):
    # Without the policy that forbids scripts, which would hide a fault in escaping.
    page = visit(served.url, served.token("risk"), viewport=viewport, color_scheme=scheme, bypass_csp=True)

    def look_at(path):
        page.goto(path)
        assert (page.locator("img[onerror], script").count(), page.title().endswith("tieout")) == (0, True), (
            path
        )
        assert (accessibility_faults(page), scrolls_sideways(page)) == ([], False), path
        return page.inner_text("main")

    for path in ("/", "/agents/trader", "/ledger?search=nothing", "/rules", "/nowhere"):
        look_at(path)
    desk.reconcile()
    desk.workspace.reconcile(desk.trader.sign(desk.claim(value=1001)))
    wrong = desk.reconcile(value=5, owner=MARKUP, **{MARKUP: 1})
    action = call(MARKUP, **{MARKUP: MARKUP}) | {"agent": "research", "text": f"urgent {MARKUP}"}
    held = desk.workspace.gate("payments").check(action)
    for path in ("/", "/agents", "/rules", "/ledger", "/ledger/0", "/ledger/6"):
        look_at(path)
    for path in (f"/requests/{wrong.request}", f"/requests/{held.request}", f"/ledger/{held.entry}"):
        assert "<script>document.title=1" in look_at(path)
    desk.workspace.approve(wrong.request, reviewer=desk.risk, reason=MARKUP)
    for path in (f"/requests/{wrong.request}", "/agents/trader"):
        assert "<script>document.title=1" in look_at(path)
    page.context.clear_cookies()
    assert "Your token" in look_at("/")


def post_form(client, path, **fields):
    csrf = re.search(r'name="csrf" value="(\w+)"', client.get(path).text)[1]
    return client.post(path, data={"csrf": csrf, **fields})


def test_a_forged_form_decides_nothing_and_nor_does_an_auditor(desk, served):
    path, decision = (
        f"/requests/{desk.reconcile(value=5).request}",
        {"choice": "approve", "reason": "Because."},
    )
    reviewer, auditor = served.http(), served.http()
    signed_in = post_form(reviewer, "/sign-in", token=served.token("risk"), next="//elsewhere.example")
    assert signed_in.headers["location"] == "/"
    assert "HttpOnly" in signed_in.headers["set-cookie"] and "SameSite=lax" in signed_in.headers["set-cookie"]
    assert "default-src 'none'" in reviewer.get(path).headers["content-security-policy"]
    assert reviewer.post(path, data=decision).status_code == 403
    reviewer.headers["sec-fetch-site"] = "same-site"
    assert post_form(reviewer, path, **decision).status_code == 403
    post_form(auditor, "/sign-in", token=served.token("books", "auditor"))
    assert post_form(auditor, path, **decision).status_code == 403
    assert served.http().post(path, data=decision).status_code == 303
    assert post_form(served.http(), "/sign-in", token=served.token("trader")).status_code == 403
    assert desk.workspace.agent("trader").status == "ACTIVE"


def test_repeated_failed_sign_ins_are_slowed(desk, served):
    client, token, now = served.http(), served.token("risk"), desk.runtime.clock()
    desk.runtime.clock = lambda: now
    codes = [post_form(client, "/sign-in", token=given).status_code for given in ["a", "b", "c", "d", token]]
    assert codes == [403, 403, 403, 429, 429]
    desk.move_clock(seconds=3)
    assert post_form(client, "/sign-in", token=token).status_code == 303
    desk.move_clock(hours=13)
    assert client.get("/").status_code == 303


@pytest.mark.parametrize(
    ("proxies", "is_believed"),
    [(["127.0.0.1"], True), (["127.0.0.0/8"], True), (["10.0.0.5"], False), ([], False)],
)
def test_only_a_named_proxy_says_who_the_client_is(desk, proxies, is_believed):
    now = desk.runtime.clock()
    desk.runtime.clock = lambda: now
    with Served(desk.workspace, proxies=proxies) as served:
        client = served.http()
        cookie = client.get("/sign-in", headers={"x-forwarded-proto": "https"}).headers["set-cookie"]
        assert ("Secure" in cookie) is is_believed
        for number in range(4):
            client.headers["x-forwarded-for"] = f"192.0.2.{number}"
            refused = post_form(client, "/sign-in", token="wrong")
    assert refused.status_code == (403 if is_believed else 429)


def test_the_demo_opens_the_console_and_says_how_to_sign_in(visit, tmp_path):
    command = [sys.executable, "-m", "tieout", "demo", "--serve"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=tmp_path) as demo:
        try:
            url = next(found[0] for line in demo.stdout if (found := re.search(r"http://\S+", line)))
            page = visit(url, demo.stdout.readline().strip())
            assert "rebalancer" in page.inner_text("main") and "support" in page.inner_text("main")
            page.goto("/agents/rebalancer")
            assert "v1" in page.inner_text("main") and "v2" in page.inner_text("main")
        finally:
            demo.terminate()
    assert demo.returncode == 0
