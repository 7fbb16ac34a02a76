"""The arguments that say how to read a table, shared by the commands that take one."""

import argparse
from typing import Any

_COLUMNS = {
    "outcome": "what happened (found as: outcome, observed)",
    "mean": "the mean of a Gaussian forecast",
    "sd": "its standard deviation",
    "quantile_level": "each row's quantile level, in a long table",
    "predicted": "each row's quantile or draw, in a long table",
    "lower": "an interval's lower bound",
    "upper": "its upper bound",
    "model": "the model that made each forecast (found as: model, model_id)",
}
_REPEATED_COLUMNS = {
    "draws": "a list of draws; or repeat it, or end it with *, for one column per draw",
    "probability": "an event's probability; or repeat it, or end it with *, for classes",
    "id": "what tells forecasts apart; repeat it for several (found as: record_id, id)",
}
_SETTINGS = {
    "shape": ("FORM", "gaussian, sample, quantile, interval or probability, if there are several"),
    "positive": ("VALUE", "the outcome that an event's probability is for"),
    "date_format": ("FORMAT", "how dates are written, such as %%d/%%m/%%Y"),
    "decimal": ("MARK", "the decimal mark: . or ,"),
    "encoding": ("NAME", "the text encoding, if not UTF-8, UTF-16 or Windows-1252"),
    "sheet": ("NAME", "the sheet of a workbook"),
}


def add_table_options(parser: argparse.ArgumentParser) -> None:
    """Add FILE, --by, --time and the options that name columns."""
    parser.add_argument("file", metavar="FILE", help="CSV, TSV, Parquet, JSON Lines or xlsx")
    parser.add_argument(
        "--by", action="append", metavar="COL", help="a column of cohorts; repeat it for several"
    )
    time = parser.add_mutually_exclusive_group()
    time.add_argument(
        "--time", metavar="COL", help="when each outcome fell (default: the only date column)"
    )
    time.add_argument(
        "--no-time",
        dest="time",
        action="store_const",
        const=False,
        help="take rows as independent, even if they are dated",
    )
    parser.add_argument(
        "--one-model",
        dest="model",
        action="store_const",
        const=False,
        help="take all rows as one model's, even if a column is named model",
    )
    columns = parser.add_argument_group("columns, where their names are not the usual ones")
    for name, about in _COLUMNS.items():
        columns.add_argument(_flag(name), metavar="COL", help=about)
    for name, about in _REPEATED_COLUMNS.items():
        columns.add_argument(_flag(name), action="append", metavar="COL", help=about)
    reading = parser.add_argument_group("reading, where the file leaves it open")
    for name, (metavar, about) in _SETTINGS.items():
        reading.add_argument(_flag(name), metavar=metavar, help=about)


def table_options(args: argparse.Namespace) -> dict[str, Any]:
    """Those of these options that were given, as keyword arguments for ``tables.load``."""
    names = ["by", "time", *_COLUMNS, *_REPEATED_COLUMNS, *_SETTINGS]
    return {name: getattr(args, name) for name in names if getattr(args, name) is not None}


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")
