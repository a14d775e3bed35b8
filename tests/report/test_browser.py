"""The report in a real browser."""

import html
import shutil

import numpy as np
import pytest

from tenfold.report.fit import fit_report
from tests.report.results import classified, fit_result

# Without these, Chromium calls its makers' servers at every start.
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
# The pictures' labels that reach beyond the page.
CUT_OFF = """[...document.querySelectorAll("svg text")].filter(text => {
  const box = text.getBoundingClientRect();
  return box.left < 0 || box.right > innerWidth;
}).map(text => text.textContent)"""


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if chromium is None:
        pytest.skip("install chromium to run the browser tests")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture
def visit(browser, tmp_path):
    """Open a page from a file, at a phone's width. No script may fail, and nothing else load."""
    page, trouble = browser.new_page(viewport={"width": 360, "height": 740}), []
    path = tmp_path / "report.html"
    page.on("pageerror", trouble.append)
    page.on("console", trouble.append)
    page.on("request", lambda sent: sent.url == path.as_uri() or trouble.append(sent.url))

    def open_page(text):
        path.write_text(text, encoding="utf-8")
        page.goto(path.as_uri())
        return page

    yield open_page
    page.close()
    assert trouble == []


def counts_at(rows, threshold):
    called = rows.probabilities[:, 1] >= threshold
    return [str(count) for count in np.bincount(2 * rows.truth + called, minlength=4)]


def test_the_slider_updates_the_counts(visit):
    rows = classified()
    page = visit(fit_report(fit_result(rows)))
    cells = page.locator(".pair td b")
    assert cells.all_inner_texts() == counts_at(rows, 0.5)

    page.get_by_role("slider").fill("89")
    page.get_by_role("slider").press("ArrowRight")
    assert page.locator("label").inner_text().endswith("reaches 0.90")
    assert cells.all_inner_texts() == counts_at(rows, 0.9) != counts_at(rows, 0.5)
    recall = np.mean(rows.probabilities[rows.truth == 1, 1] >= 0.9)
    assert page.locator("[data-show=recall]").inner_text() == f"{recall:.1%}"

    page.get_by_role("button", name="Back to 0.50").click()
    assert cells.all_inner_texts() == counts_at(rows, 0.5)


def test_the_slider_works_in_a_notebooks_frame(visit):
    rows = classified()
    report = html.escape(fit_report(fit_result(rows)))
    frame = visit(f'<iframe srcdoc="{report}" sandbox="allow-scripts"></iframe>').frames[1]
    frame.get_by_role("slider").fill("20")
    assert frame.locator(".pair td b").all_inner_texts() == counts_at(rows, 0.2)
    assert frame.locator("nav").count() == 0


@pytest.mark.parametrize("n_classes", [2, 3, 40])
def test_users_text_stays_text_and_fits_a_phone(visit, n_classes):
    def hostile(text):
        return f"<hr>{text}\"'></script></svg><hr>{{{{7*7}}}}$^$\x00\u202e猫{'W' * 90}<hr>"

    labels = [hostile(number) for number in range(n_classes)]
    page = visit(fit_report(fit_result(classified(300, labels, hostile), 20, hostile)))
    assert page.locator("hr").count() == 0
    assert page.title().startswith("Predicting <hr>outcome\"'></script></svg><hr>{{7*7}}$^$")
    assert page.locator("svg text", has_text="<hr>k\"'></script></svg><hr>").count() == 1
    assert "\u202e" not in page.content()
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.evaluate(CUT_OFF) == []


def test_the_first_screen_prints_on_a_page_of_its_own_despite_long_names(visit):
    def long(text):
        return f"{text} {'and then some more words ' * 5}"

    page = visit(fit_report(fit_result(classified(name=long), name=long)))
    # What the margins leave of a sheet of US Letter, which is shorter than A4.
    page.set_viewport_size({"width": 710, "height": 935})
    page.emulate_media(media="print")
    first = page.locator("#verdict")
    assert first.evaluate("own => own.getBoundingClientRect().bottom") < 935
    assert first.evaluate("own => getComputedStyle(own).breakAfter") == "page"
