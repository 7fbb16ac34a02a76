"""The rendered site, in a real browser."""

import threading
from functools import cache, partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import pytest
from bs4 import BeautifulSoup

from tools import ROOT, SITE, pages, sources

pytestmark = pytest.mark.site
PAGES = [page.relative_to(ROOT).with_suffix(".html").as_posix() for page in sources.pages(ROOT)]


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="module")
def address():
    # Served from a subfolder, as Pages does, so that a path from the root would fail.
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=SITE.parent))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield f"http://127.0.0.1:{server.server_port}/{SITE.name}/"
    server.shutdown()
    server.server_close()


@pytest.fixture
def tab(browser, address):
    """A page that may reach only the site, and fails the test on any error or outside request."""
    faults = []

    def block(route):
        faults.append(f"asked for {route.request.url}")
        route.abort()

    page = browser.new_page(color_scheme="light")
    page.route(lambda url: not url.startswith(address), block)
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    yield page
    page.close()
    assert faults == []


@cache
def parsed(path):
    return BeautifulSoup(path.read_text("utf-8"), "html.parser")


@pytest.mark.parametrize("name", PAGES)
def test_a_page_is_finished_and_its_links_lead_somewhere(name):
    page = SITE / name
    assert list(pages.faults(page.read_text("utf-8"))) == []
    assert len(parsed(page).select("a[download]")) == name.startswith("chapters/")
    for element in parsed(page).select("a[href], link[href], [src]"):
        link = urlsplit(element.get("href") or element.get("src") or "")
        if link.scheme or link.netloc:
            assert element.name == "a" or link.scheme == "data"
            continue
        target = (page.parent / unquote(link.path)).resolve() if link.path else page
        assert target.exists(), link
        if link.fragment:
            assert parsed(target).find(id=unquote(link.fragment)), link


@pytest.mark.parametrize("name", PAGES)
def test_a_page_sets_its_mathematics_and_fits_a_phone(tab, address, name):
    tab.set_viewport_size({"width": 375, "height": 700})
    tab.goto(address + name)
    tab.evaluate("""() => {
        document.querySelectorAll('details').forEach(fold => fold.open = true);
        document.querySelectorAll('.callout-collapse').forEach(box => box.classList.add('show'));
    }""")
    assert tab.locator("main .math").count() == tab.locator("main .math .katex").count()
    assert tab.locator(".katex-error").count() == 0
    assert tab.evaluate("document.documentElement.scrollWidth") <= 375


def test_search_finds_a_chapter(tab, address):
    tab.goto(address + "index.html")
    tab.locator("#quarto-search input").first.fill("probability integral transform")
    tab.locator(".search-result-link[href*='14-calibration']").first.click()
    tab.wait_for_url("**/14-calibration.html*")
    assert "Calibration" in tab.locator("h1.title").inner_text()


def test_the_theme_switches_to_dark_and_takes_the_figures_with_it(tab, address):
    tab.goto(address + "chapters/14-calibration.html")
    inverted = (
        "getComputedStyle(document.querySelector('.cell-output-display img')).filter != 'none'"
    )
    assert not tab.evaluate(inverted)
    tab.locator(".quarto-color-scheme-toggle").first.click()
    tab.wait_for_function(inverted)
    assert "quarto-dark" in tab.locator("body").get_attribute("class")


def test_the_pdf_is_there():
    assert (SITE / "jammi-cookbook.pdf").read_bytes().startswith(b"%PDF")
