"""Faults that show only in a rendered page. Quarto exits with 0 on all of them."""

import re
from collections.abc import Iterator

from bs4 import BeautifulSoup

_IN_PROSE = {
    "an inline expression that was not evaluated": r"\{python\}",
    "an unformatted value": r"np\.(?:float|int|bool|str|True|False)\w*|\b\d+\.\d{9,}|\bnan\b",
    "a stray fence": r":::",
}
_UNRESOLVED = {"an unresolved cross-reference": r"\?@?(?:sec|fig|tbl|eq)-[\w-]+"}
_IN_OUTPUT = {
    "an object's repr": r"<[\w.]+ (?:object )?at 0x|<Axes|<Figure|np\.(?:float|int)\d+\(",
    "a path of this machine": r"/(?:tmp|home|root|Users|var/folders)/\w+",
}


def faults(html: str, whole_book: bool = True) -> Iterator[str]:
    """One line for each fault in a page. One rendered alone cannot resolve references to others."""
    main = BeautifulSoup(html, "html.parser").find("main")
    if main is None:
        yield "has no content"
        return
    for warning in main.select(".cell-output-stderr"):
        yield f"prints a warning: {warning.get_text().strip()[:200]}"
    for image in main.select("img"):
        if not image.get("alt"):
            yield f"has an image without alt text: {image.get('src')}"
    for citation in main.select("span.citation"):
        if re.search(r"\w\?", citation.get_text()):
            yield f"has an unresolved citation: {citation.get_text()}"
    yield from _matches(_IN_OUTPUT, " ".join(e.get_text() for e in main.select(".cell-output")))
    # A listing may show how an inline expression is written.
    for listing in main.select("pre"):
        listing.extract()
    alt_text = " ".join(str(image.get("alt")) for image in main.select("img"))
    yield from _matches(_IN_PROSE, f"{main.get_text()} {alt_text}")
    if whole_book:
        yield from _matches(_UNRESOLVED, main.get_text())


def _matches(patterns: dict[str, str], text: str) -> Iterator[str]:
    for fault, pattern in patterns.items():
        if found := re.search(pattern, text):
            yield f"has {fault}: {text[max(0, found.start() - 30) : found.end() + 30]!r}"
