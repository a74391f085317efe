"""Takes the README's picture of the console again. Run it as `python -m scripts.screenshot`; it needs Chromium."""

import io
import tempfile
from pathlib import Path

from PIL import Image

from harness.browsers import chromium, sign_in
from harness.servers import Server

PICTURE = Path(__file__).parents[1] / "docs" / "images" / "console.png"


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, Server(folder, workers=1) as server, chromium() as browser:
        page = browser.new_page(viewport={"width": 1160, "height": 960})
        page.set_default_timeout(120_000)
        sign_in(page, server.url, server.admin_key)
        page.get_by_role("button", name="Try it with an example").click()
        for drawn in (".verdict.good", ".face[data-drawn] .annotation-text", ".chart[data-drawn]"):
            page.locator(drawn).first.wait_for()
        # Without the offer above the result, both columns end level.
        page.locator("div:has(+ .result)").evaluate_all("elements => elements.forEach((element) => element.remove())")
        picture = Image.open(io.BytesIO(page.locator(".workspace").screenshot()))
    picture.save(PICTURE, optimize=True)
    print(f"Wrote {PICTURE}")


if __name__ == "__main__":
    main()
