"""What ``audit`` and ``compare`` share: their options, and how they hand back a result."""

import argparse
import io
import json
import sys
from typing import TYPE_CHECKING, Any

from jammi_cookbook.cli.options import add_table_options, table_options

if TYPE_CHECKING:
    from jammi_cookbook.auditing import Comparison, Report


def add_report_options(parser: argparse.ArgumentParser) -> None:
    """Add the table's options, and those of the tests and the output."""
    add_table_options(parser)
    parser.add_argument(
        "--where",
        action="append",
        type=_condition,
        metavar="COL=VALUE",
        help="use only these rows; repeat it for more values or columns",
    )
    parser.add_argument(
        "--level", type=float, help="the level that lower and upper claim (default: 0.9)"
    )
    parser.add_argument(
        "--alpha", type=float, default=0.05, help="the false-alarm rate allowed (default: 0.05)"
    )
    parser.add_argument("--json", action="store_true", help="print JSON in place of text")
    parser.add_argument("--html", metavar="OUT", help="also write a self-contained HTML report")


def report_options(args: argparse.Namespace) -> dict[str, Any]:
    """The keyword arguments for ``audit`` or ``compare``."""
    where: dict[str, list[str]] = {}
    for column, value in args.where or []:
        where.setdefault(column, []).append(value)
    return table_options(args) | {"where": where, "level": args.level, "alpha": args.alpha}


def hand_back(result: "Report | Comparison", args: argparse.Namespace) -> None:
    """Write and print the result as the options ask."""
    if args.html:
        result.to_html(args.html)
    if args.json:
        print(json.dumps(result.to_dict(), indent=2, allow_nan=False))
        return
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A label that the terminal's code page lacks should not cost the whole report.
        sys.stdout.reconfigure(errors="replace")
    result.show()


def _condition(text: str) -> tuple[str, str]:
    column, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"expected COL=VALUE, not {text!r}")
    return column, value
