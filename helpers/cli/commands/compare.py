"""`unmask compare CASE CASE...`"""

import argparse

from helpers.core.workbench import user_path

HELP = "Draw several cases together, and contrast how far each falls"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("cases", nargs="+", metavar="CASE", help="two or more cases that have been run")
    parser.add_argument("--outputs", default="outputs", metavar="DIR", help="where the cases are (default: outputs)")


def run(args: argparse.Namespace) -> None:
    from helpers.report.compare import compare_cases

    outputs = user_path(args.outputs)
    folders = [outputs / case for case in args.cases]
    print(compare_cases(folders, outputs / "compare" / "_vs_".join(folder.name for folder in folders)).summary())
