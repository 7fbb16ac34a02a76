"""``jammi-cookbook recalibrate``: write a table back with corrected intervals."""

import argparse
import json

from jammi_cookbook.cli.options import add_table_options, table_options


def register(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "recalibrate",
        help="correct forecasts by group and through time, and write them to a new file",
        description="Write the rows back with corrected intervals (for class probabilities, "
        "corrected probabilities and prediction sets), and compare before and after.",
    )
    parser.add_argument(
        "--out", required=True, help="the file to write: .csv, .tsv, .parquet or .jsonl"
    )
    parser.add_argument(
        "--level", type=float, help="the coverage wanted (default: the table's own, or 0.9)"
    )
    parser.add_argument(
        "--delay",
        help="how long outcomes take to be usable: days, a duration such as 36h, or the units of "
        "a numeric time. For daily forecasts made 7 days ahead, 6 (default: 0, or from a "
        "column of horizons or issue dates)",
    )
    parser.add_argument("--json", action="store_true", help="print the summary as JSON")
    add_table_options(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from jammi_cookbook.recalibration import recalibration_report
    from jammi_cookbook.tables import writing

    out = writing.destination(args.out, source=args.file)
    report = recalibration_report(
        args.file, level=args.level, delay=args.delay, **table_options(args)
    )
    writing.write(report.table, out)
    summary = report.to_dict()
    if args.json:
        print(json.dumps(summary, indent=2))
        return 0
    print(f"{report}\nWrote {report.table.num_rows:,} rows to {args.out}.")
    if summary["shape"] != "probability":
        print(f"To check them, audit that file with --shape interval --level {summary['level']:g}.")
    return 0
