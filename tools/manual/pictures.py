"""The manual's pictures: Matplotlib's figures, and parts of reports as Chromium shows them."""

import io
import shutil
from pathlib import Path

_REPORT_WIDTH = 860
_SCALE = 1.5
_COLOURS = 96  # Enough for smooth text, at a quarter of the size of full colour.
_MARGIN = 10


def forget_figures() -> None:
    import matplotlib.pyplot as plt

    plt.close("all")


def _figure() -> bytes:
    import matplotlib.pyplot as plt

    if not plt.get_fignums():
        raise RuntimeError("The last block drew no figure.")
    with io.BytesIO() as png:
        plt.savefig(png, dpi=80 * _SCALE, bbox_inches="tight")
        return png.getvalue()


def _screenshot(report: Path, selector: str) -> bytes:
    """Return the first element that matches `selector`, as a PNG."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(
            viewport={"width": _REPORT_WIDTH, "height": 800}, device_scale_factor=_SCALE
        )
        page.goto(report.as_uri())
        return page.locator(selector).first.screenshot()


def take(source: str, target: Path | None) -> None:
    """Save a picture at `target`. Without one, only check that there is something to picture."""
    from PIL import Image, ImageOps

    if source == "figure":
        png = _figure()
    else:
        name, selector = source.split(maxsplit=1)
        report = Path(name).resolve(strict=True)
        if target is None:
            return
        png = _screenshot(report, selector)
    if target:
        image = ImageOps.expand(Image.open(io.BytesIO(png)).convert("RGB"), _MARGIN, "white")
        image.quantize(_COLOURS, Image.Quantize.MAXCOVERAGE).save(target, optimize=True)
