"""``jammi-cookbook cache``: rebuild artifacts from raw data."""

import argparse


def register(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "cache",
        help="rebuild cached artifacts from raw data",
        description="Rebuild artifacts. An interrupted run changes nothing and resumes when rerun.",
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help="artifacts (default: all)")
    parser.add_argument("--list", action="store_true", help="list the artifacts and stop")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from jammi_cookbook import contracts, recipes

    if args.list:
        for artifact in contracts.CATALOGUE.values():
            print(f"{artifact.name}\n    {artifact.about}")
    else:
        recipes.rebuild(args.names)
    return 0
