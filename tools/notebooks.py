"""Turn an executed chapter into a notebook that reads cleanly without Quarto.

Inline values are filled in, references and citations are spelled out, and Quarto's own markup is
dropped. Outputs are left for the reader to produce.
"""

import ast
import re
from collections import Counter
from functools import cache
from pathlib import Path
from typing import Any

import nbformat
from pybtex.database import Entry, parse_file

from tools import sources

_KINDS = {"fig": "Figure", "tbl": "Table", "eq": "Equation"}
_KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}
_NOTE = (
    "This notebook needs the `jammi-cookbook` package and nothing else. "
    "The numbers in its text are the book's, and do not change when you edit a cell."
)


def write(chapter: Path, target: Path, root: Path) -> None:
    """Write the notebook for a chapter that Quarto has just rendered."""
    # Rendering two formats leaves two notebooks, and the earlier has no values in it.
    executed = max(_left_by_quarto(chapter), key=lambda path: path.stat().st_mtime_ns)
    prose = _Prose(root)
    cells = []
    for cell in nbformat.read(executed, as_version=4).cells:
        if cell.cell_type == "code":
            code = re.sub(r"^#\|.*\n?| *# <\d+>$", "", cell.source, flags=re.MULTILINE)
            cells.append(nbformat.v4.new_code_cell(code))
        elif cell.cell_type == "markdown" and (text := prose.convert(_with_values(cell))):
            cells.append(nbformat.v4.new_markdown_cell(text))
    cells.append(nbformat.v4.new_markdown_cell(f"{prose.bibliography()}---\n\n{_NOTE}"))
    for number, cell in enumerate(cells):
        cell.id = f"cell-{number}"
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": _KERNEL}), target)


def remove_executed(root: Path) -> None:
    """Delete Quarto's executed notebooks. It never overwrites one, so an old one would be used."""
    for page in sources.pages(root):
        for executed in _left_by_quarto(page):
            executed.unlink()


def _left_by_quarto(page: Path) -> list[Path]:
    return list(page.parent.glob(f"{page.stem}.quarto_ipynb*"))


def _with_values(cell: Any) -> str:
    values = {
        each["expression"].strip(): each["result"]["data"]
        for each in cell.metadata.get("user_expressions", [])
    }

    def value(match: re.Match[str]) -> str:
        data = values[match[1].strip()]
        text = data.get("text/markdown", data["text/plain"])
        return ast.literal_eval(text) if text[:1] in "'\"" else text

    return sources.INLINE_VALUE.sub(value, cell.source)


class _Prose:
    """Converts a chapter's Markdown cells in order, as a div may open in one and close later."""

    def __init__(self, root: Path) -> None:
        self.names, self.entries = _names(root), _entries(root)
        self.cited: set[str] = set()
        self.open_divs: list[str | None] = []

    def convert(self, text: str) -> str:
        # Listings are the odd-numbered parts, and stay as they are.
        parts = re.split(r"(?ms)(^````.*?^````$|^```.*?^```$)", sources.FRONT_MATTER.sub("", text))
        parts[::2] = [self._inline(self._without_divs(part)) for part in parts[::2]]
        return re.sub(r"\n{3,}", "\n\n", "".join(parts)).strip()

    def bibliography(self) -> str:
        lines = sorted(_full_reference(self.entries[key]) for key in self.cited)
        return "## References\n\n" + "\n".join(lines) + "\n\n" if lines else ""

    def _without_divs(self, text: str) -> str:
        lines: list[str] = []
        for line in text.split("\n"):
            if not (fence := re.fullmatch(r" *:{3,} *(.*)", line)):
                lines.append(line)
            elif attributes := fence[1]:
                self.open_divs.append(next(iter(sources.labels(attributes)), None))
                if title := re.search(r'title="([^"]*)"', attributes):
                    lines += ["", f"**{title[1]}**", ""]
            elif label := self.open_divs.pop():
                # The caption is the div's last paragraph.
                before, gap, caption = "\n".join(lines).rstrip().rpartition("\n\n")
                lines = [f"{before}{gap}**{self.names[label]}.** {caption.strip()}", ""]
        return "\n".join(lines)

    def _inline(self, text: str) -> str:
        text = re.sub(r"\$\$ *\{#(eq-[\w-]+)\}", self._equation_tag, text)
        text = re.sub(r"(?m)^: (.*) \{#(tbl-[\w-]+).*\}$", r"**@\2.** \1", text)
        text = re.sub(r" *\{[#.][a-z][^}]*\}$", "", text, flags=re.MULTILINE)
        text = re.sub(r"\[([^\]]+)\]\([^):]*\.qmd[^)]*\)", r"\1", text)
        text = re.sub(r"\[([^\[\]]*@[^\[\]]*)\](?!\()", self._bracketed, text)
        return sources.REFERENCE.sub(lambda match: self._spell(match, "{} ({})"), text)

    def _equation_tag(self, match: re.Match[str]) -> str:
        return f"\\tag{{{self.names[match[1]].split()[1]}}}\n$$"

    def _bracketed(self, match: re.Match[str]) -> str:
        inside = match[1]
        form = "{1}" if inside.startswith("-") else "{} {}"
        spelled = sources.REFERENCE.sub(lambda m: self._spell(m, form), inside.lstrip("-"))
        return match[0] if spelled == inside else f"({spelled})"

    def _spell(self, match: re.Match[str], form: str) -> str:
        key = match[1]
        if key not in self.entries:
            return self.names.get(key, match[0])
        self.cited.add(key)
        return form.format(_authors(self.entries[key]), self.entries[key].fields["year"])


@cache
def _entries(root: Path) -> Any:
    return parse_file(root / "references.bib").entries


@cache
def _names(root: Path) -> dict[str, str]:
    """What the book calls each label: "Figure 14.2", or a section's title."""
    names = {}
    for page in sources.pages(root):
        source = page.read_text("utf-8")
        chapter = page.stem[:2].lstrip("0") if page.stem[:2].isdigit() else ""
        for level, title, label in re.findall(r"(?m)^(#+) (.*) \{#(sec-[\w-]+)", source):
            is_chapter = chapter and level == "#"
            names[label] = f"Chapter {chapter}" if is_chapter else f"“{title}”"
        counts: Counter[str] = Counter()
        for label in sources.labels(source):
            if (kind := label.split("-")[0]) in _KINDS:
                counts[kind] += 1
                names[label] = f"{_KINDS[kind]} {chapter}.{counts[kind]}"
    return names


def _authors(entry: Entry) -> str:
    names = [_plain(" ".join(p.prelast_names + p.last_names)) for p in entry.persons["author"]]
    return " and ".join(names) if len(names) < 3 else f"{names[0]} et al."


def _full_reference(entry: Entry) -> str:
    fields = entry.fields
    link = f"https://doi.org/{fields['doi']}" if "doi" in fields else fields.get("url")
    address = f" <{link}>" if link else ""
    return f"- {_authors(entry)} ({fields['year']}). {_plain(fields['title'])}.{address}"


def _plain(bibtex: str) -> str:
    return re.sub(r"[{}\\]", "", bibtex)
