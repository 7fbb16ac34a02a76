"""Faults that show in a page's source: typed results, and citations or labels that lead nowhere."""

import re
from collections.abc import Iterator
from pathlib import Path

import yaml
from pybtex.database import parse_file

FRONT_MATTER = re.compile(r"\A---\n(.*?)\n---\n", re.DOTALL)
CODE_BLOCK = re.compile(r"^ *(`{3,}).*?\n(.*?)^ *\1 *$", re.DOTALL | re.MULTILINE)
INLINE_VALUE = re.compile(r"`\{python\} ([^`]+)`")
MATH = re.compile(r"\$\$.*?\$\$|\$[^$\n]+\$", re.DOTALL)
REFERENCE = re.compile(r"(?<![\w.\\])@([A-Za-z](?:[\w-]*\w)?)")
CROSS_REFERENCE = ("sec-", "fig-", "tbl-", "eq-")

_CAPTION_OPTION = re.compile(r"^#\| *(?:fig-cap|fig-alt|tbl-cap):(.*(?:\n#\|   .*)*)", re.MULTILINE)
_LABEL = re.compile(r"(?:\{#|^#\| *label: *)((?:sec|fig|tbl|eq)-[\w-]+)", re.MULTILINE)
# Code spans that hold more than a number, link targets, attributes, and citations with their pages.
_NOT_PROSE = re.compile(r"`[^`]*[A-Za-z][^`]*`|\]\([^)]*\)|\{[#.][^}]*\}|\[-?@[^\]]*\]|@[\w-]+")
_NUMBER = re.compile(
    r"(?<![\w.])(?<![A-Z]-)(?:\d+(?:,\d{3})*(?:\.\d+)*|\.\d+)(?:e-?\d+)?(?: ?%| per ?cent)?"
)
_CONSTANT_VALUE = re.compile(r"""f?["']?\{?([-\d.,]+%?)(?::[^}]*)?\}?["']?""")
_LARGEST_COUNT = 12
_YEARS = range(1900, 2031)


def pages(root: Path) -> list[Path]:
    """The book's source files, in reading order."""
    book = yaml.safe_load((root / "_quarto.yml").read_text("utf-8"))["book"]
    parts = [each["chapters"] if isinstance(each, dict) else [each] for each in book["chapters"]]
    return [root / page for part in [*parts, book["appendices"]] for page in part]


def typed_results(source: str) -> list[str]:
    """The numbers in prose, captions and alt text that are neither computed nor declared.

    Small counts and years pass. So does whatever the front matter lists under ``given``, which is
    for settings and cited facts.
    """
    front = FRONT_MATTER.match(source)
    given = {str(key) for key in (yaml.safe_load(front[1]).get("given", {}) if front else {})}
    prose = _prose(source)
    constants = [_CONSTANT_VALUE.fullmatch(code) for code in INLINE_VALUE.findall(prose)]
    prose = _NOT_PROSE.sub(" ", prose)
    in_math = _NUMBER.findall(" ".join(MATH.findall(prose)).replace("\\%", "%"))
    numbers = [
        *(constant[1] for constant in constants if constant),
        *(number for number in in_math if "." in number or "%" in number),
        *(number for number in _NUMBER.findall(MATH.sub(" ", prose)) if not _is_plain(number)),
    ]
    return [number for number in dict.fromkeys(numbers) if number not in given]


def labels(source: str) -> list[str]:
    """The labels that a page defines."""
    without_listings = re.sub(r"^````.*?^````", "", source, flags=re.DOTALL | re.MULTILINE)
    return _LABEL.findall(without_listings)


def references(source: str) -> list[str]:
    """The labels and bibliography keys that a page refers to."""
    return REFERENCE.findall(re.sub(r"`[^`]*`", " ", _prose(source)))


def faults(root: Path) -> Iterator[str]:
    """One line for each fault in the book's sources."""
    sources = {page.relative_to(root): page.read_text("utf-8") for page in pages(root)}
    defined = [label for source in sources.values() for label in labels(source)]
    known = {*defined, *parse_file(root / "references.bib").entries}
    for page, source in sources.items():
        for number in typed_results(source):
            yield f"{page}: {number} is typed. Compute it inline, or declare it under `given`."
        for key in dict.fromkeys(references(source)):
            if key not in known:
                yield f"{page}: @{key} is neither a label nor in references.bib."
        for label in labels(source):
            if defined.count(label) > 1:
                yield f"{page}: the label {label} is defined more than once."


def _prose(source: str) -> str:
    def captions(block: re.Match[str]) -> str:
        return "\n".join(_CAPTION_OPTION.findall(block[2]))

    body = CODE_BLOCK.sub(captions, FRONT_MATTER.sub("", source))
    return re.sub(r'\{[#.][^}]*title="([^"]*)"[^}]*\}', r"\1", body)


def _is_plain(number: str) -> bool:
    return number.isdigit() and (int(number) <= _LARGEST_COUNT or int(number) in _YEARS)
