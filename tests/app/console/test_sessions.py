"""Keys, lost connections and the page's own safety."""

from playwright.sync_api import expect

from harness.browsers import sign_in
from tests.app.console.steps import MARKUP, box, finish, press, shows


def test_a_key_is_made_and_revoked(page, gallery):
    server = gallery.server
    sign_in(page, f"{server.url}/#keys", server.admin_key)
    press(page, "New key")
    box(page, "Name").fill(MARKUP)
    box(page, gallery.name).check()
    press(page, "Create")
    door = server.client(box(page, "New key").input_value())
    own = door.get("/v1/whoami").json()
    assert (own["name"], own["role"], own["galleries"]) == (MARKUP, "door", [gallery.name])
    page.keyboard.press("Escape")
    revoke, more = (page.get_by_role("button", name=label) for label in (f"Revoke {MARKUP}", "Show more"))
    while revoke.or_(more).first.inner_text() == "Show more":  # other tests have made keys on this server
        more.click()
        expect(page.locator("[aria-busy]")).to_have_count(0)
    revoke.click()
    finish(page, "Revoke")
    shows(page, "#toast", f"Revoked {MARKUP}")
    assert door.get("/v1/whoami").status_code == 401


def test_a_key_sees_its_own_pages_until_it_is_revoked(page, sqlite_server):
    sign_in(page, sqlite_server.url, "wrong")
    shows(page, "[role=alert]", "That key is not valid")
    sign_in(page, sqlite_server.url, sqlite_server.new_key("door")["key"])
    shows(page, "main", "A door key is for machines")
    with page.expect_navigation():
        press(page, "Sign out")
    key = sqlite_server.new_key("match")
    page.clock.install()
    sign_in(page, sqlite_server.url, key["key"])
    expect(page.get_by_role("navigation").get_by_role("link")).to_have_text(["Scan", "Accuracy", "Galleries"])
    shows(page, "h1", "Scan")

    page.context.set_offline(True)
    page.get_by_role("link", name="Galleries").click()
    shows(page, "[role=alert]", "The service does not answer")
    page.context.set_offline(False)
    hung = []
    page.route("**/v1/galleries?*", lambda route: hung.append(route), times=1)
    with page.expect_request("**/v1/galleries?*"):
        press(page, "Try again")
    page.clock.fast_forward("00:31")
    shows(page, "[role=alert]", "took too long")
    hung[0].abort()
    press(page, "Try again")
    shows(page, "tbody", "default")

    sqlite_server.admin.delete(f"/v1/keys/{key['id']}").raise_for_status()
    page.get_by_role("link", name="Accuracy").click()
    shows(page, ".sign-in", "it has been revoked")
    expect(box(page, "API key")).to_be_focused()
    assert page.evaluate("sessionStorage.length + localStorage.length") == 0


def test_the_policy_allows_no_inline_or_foreign_script(sqlite_server):
    policy = sqlite_server.client(None).get("/").headers["content-security-policy"]
    assert {"default-src 'none'", "script-src 'self'", "frame-ancestors 'none'"} <= set(policy.split("; "))
    assert "unsafe" not in policy
