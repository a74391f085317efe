from playwright.sync_api import expect

from harness.browsers import sign_in
from tests.app.console.steps import box, choose, enter, press, visit
from tests.app.scans import A, B

WIDTH = 360
PHONE = {"viewport": {"width": WIDTH, "height": 640}, "has_touch": True, "is_mobile": True}


def test_every_page_fits_a_phone(new_page, gallery):
    gallery.enrol("long" * 50, A)
    gallery.verify("long" * 50, B)
    page = new_page(**PHONE)
    sign_in(page, gallery.server.url, gallery.server.admin_key)
    box(page, "Gallery").select_option(gallery.name)
    for title in reversed(page.get_by_role("navigation").get_by_role("link").all_inner_texts()):
        visit(page, title)
        expect(page.locator("[aria-busy]")).to_have_count(0)
        assert page.get_by_role("alert").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= WIDTH, title


def test_the_result_comes_into_view_and_a_finger_on_the_face_scrolls(new_page, gallery):
    page = new_page(charts=True, **PHONE)
    enter(page, gallery)
    choose(page, "a-neutral.ply")
    press(page, "Identify")
    expect(page.locator(".verdict")).to_be_in_viewport(ratio=1)
    touch = page.context.new_cdp_session(page)

    def scrolls_under_a_finger():
        page.locator(".face[data-drawn]").scroll_into_view_if_needed()
        top, before = page.locator(".face").bounding_box()["y"], page.evaluate("scrollY")
        for step, kind in enumerate(["touchStart", *["touchMove"] * 4, "touchEnd"]):
            finger = [] if kind == "touchEnd" else [{"x": WIDTH / 2, "y": top + 100 + 25 * step}]
            touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": finger})
        return page.evaluate("scrollY") < before

    assert scrolls_under_a_finger()
    press(page, "Turn the face")
    assert not scrolls_under_a_finger()
