"""What a user does in the console."""

from playwright.sync_api import expect

from harness.browsers import sign_in
from tests.needs import EXAMPLES

MARKUP = "<b>Zoë</b>"
NO_PLOTLY = "window.Plotly = { newPlot() {}, purge() {} };"


def enter(page, gallery, role="admin", at=""):
    """Signs in with a key that has this gallery alone."""
    sign_in(page, f"{gallery.server.url}/#{at}", gallery.server.new_key(role, [gallery.name])["key"])


def skip_charts(page):
    """Drawing them in software takes seconds."""
    page.route("**/plotly.min.js", lambda route: route.fulfill(content_type="text/javascript", body=NO_PLOTLY))


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def box(page, label):
    return page.get_by_label(label, exact=True).and_(page.locator(":not(dialog)"))


def fill_in(page, values):
    for label, value in values.items():
        box(page, label).fill(value)


def finish(page, action):
    """Presses the top dialog's button, and waits until all dialogs have closed and the page has caught up."""
    press(page.get_by_role("dialog").last, action)
    expect(page.locator("dialog, [aria-busy]")).to_have_count(0)


def visit(page, title):
    page.get_by_role("navigation").get_by_role("link", name=title).click()
    expect(page.get_by_role("heading", name=title, exact=True)).to_be_focused()


def pick(page, button, file):
    with page.expect_file_chooser() as chooser:
        press(page, button)
    chooser.value.set_files(file)


def choose(page, name):
    pick(page, "Choose a scan", EXAMPLES / name)
    shows(page, "figcaption", name)


def shows(page, selector, text):
    expect(page.locator(selector)).to_contain_text(text)
    assert page.locator("b").count() == 0


def add_people(gallery, *people):
    for person in people:
        gallery.server.admin.post(f"{gallery.path}/subjects", json=person).raise_for_status()
