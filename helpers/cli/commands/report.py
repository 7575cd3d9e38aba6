"""`unmask report CASE`"""

import argparse

from helpers.cli.flags import add_outputs_flag
from helpers.core.workbench import user_path

HELP = "Rebuild a case's tables, plots and report from its answers"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("case", help="a case that has been run")
    add_outputs_flag(parser)


def run(args: argparse.Namespace) -> None:
    from helpers.report import build_report

    print(build_report(user_path(args.outputs) / args.case).summary())
