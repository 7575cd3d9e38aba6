"""`unmask run CASE`"""

import argparse

from helpers.cli.flags import add_flags, given

HELP = "Run a masking study through the six notebooks"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    from helpers.study.settings import Settings

    parser.add_argument("case", help="demo, rqa, uqa, aqua-case1, mskcal, ...; or a new name, with --data")
    add_flags(parser, Settings)


def run(args: argparse.Namespace) -> None:
    from helpers.running import launch
    from helpers.study.settings import Settings

    launch(args.case, **given(args, Settings))
