"""The summary of a recalibration, for a terminal and for a notebook."""

import textwrap
from typing import Any

from jammi_cookbook.display import text

SHOWN_GROUPS = 12


def group_name(where: dict[str, str]) -> str:
    """A group as ``region=d``, on one line and without characters that a terminal obeys."""
    name = ", ".join(f"{column}={value}" for column, value in where.items())
    return "".join(char if char.isprintable() else " " for char in name)


def as_text(summary: dict[str, Any]) -> str:
    """Plain text with aligned columns."""
    rows = _rows(summary)
    lines = [list(rows[0]), *(list(row.values()) for row in rows)]
    first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    table = [
        "  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in lines
    ]
    heading, *notes = (textwrap.fill(line, 88) for line in _sentences(summary))
    return "\n".join([heading, "", *table, "", *notes]).rstrip()


def as_markdown(summary: dict[str, Any]) -> str:
    """Markdown, in which the user's text stays text."""
    return f"{text.table(_rows(summary))}\n\n{text.table({'notes': _sentences(summary)})}"


def _sentences(summary: dict[str, Any]) -> list[str]:
    source = f"earlier outcomes by {summary['time']!r}" if summary["time"] else "other rows"
    count, awaiting = summary["forecasts"], summary["awaiting_outcome"]
    heading = f"Corrected {count:,} forecasts for {summary['level'] * 100:g}% coverage, "
    heading += f"each from {source}."
    if awaiting:
        heading += f" Those awaiting an outcome ({awaiting:,}) are not in the figures below."
    notes = list(summary["notes"])
    if len(summary["groups"]) > SHOWN_GROUPS:
        shown = f"Of {len(summary['groups']):,} groups, the {SHOWN_GROUPS} that were furthest off"
        notes.insert(0, f"{shown} are shown.")
    return [heading, *notes]


def _rows(summary: dict[str, Any]) -> list[dict[str, str]]:
    def standard_errors_off(group: dict[str, Any]) -> float:
        return abs(group["before"]["coverage"] - summary["level"]) * group["n"] ** 0.5

    groups = summary["groups"]
    if len(groups) > SHOWN_GROUPS:
        groups = sorted(groups, key=standard_errors_off, reverse=True)[:SHOWN_GROUPS]
    named = [("all", summary["overall"])]
    if latest := summary["latest"]:
        named.append((f"since {latest['since']}", latest))
    named += [(_shortened(group_name(each["where"])), each) for each in groups]
    classified = summary["shape"] == "probability"
    headers = {
        "coverage": "coverage",
        "width": "set size" if classified else "width",
        "score": "Brier score" if classified else "interval score",
    }
    return [
        {"rows": name, "n": f"{figures['n']:,}"}
        | {
            header: " to ".join(_number(figures[stage][key], key) for stage in ("before", "after"))
            for key, header in headers.items()
        }
        for name, figures in named
    ]


def _shortened(name: str) -> str:
    """Both ends of a long name, since either may be what tells it from the others."""
    return name if len(name) <= 60 else f"{name[:28]}...{name[-29:]}"


def _number(value: float, key: str) -> str:
    if key == "coverage":
        return f"{value:.1%}"
    return f"{value:,.0f}" if 100 <= value < 1e12 else f"{value:#.3g}"
