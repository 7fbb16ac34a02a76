"""The ``jammi-cookbook`` command. Each subcommand imports its heavy libraries only when run."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module

from jammi_cookbook.errors import CheckFailed, CookbookError

COMMANDS = [
    "audit",
    "compare",
    "recalibrate",
    "check",
    "benchmark",
    "cache",
]


def main(argv: Sequence[str] | None = None) -> int:
    """Run a subcommand and return its exit status."""
    parser = argparse.ArgumentParser(
        prog="jammi-cookbook",
        description="Check whether a prediction's stated uncertainty can be trusted.",
        epilog="Exit status: 0 done, 1 a requested check failed, 2 bad input.",
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in COMMANDS:
        import_module(f"{__name__}.{name}").register(commands)
    args = parser.parse_args(argv)
    try:
        return args.run(args)
    except CookbookError as error:
        print(f"jammi-cookbook: {error}", file=sys.stderr)
        return 1 if isinstance(error, CheckFailed) else 2
    except KeyboardInterrupt:
        print("jammi-cookbook: interrupted", file=sys.stderr)
        return 130
