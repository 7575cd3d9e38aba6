"""`unmask prompt CASE QUESTION_ID`"""

import argparse

from helpers.cli.flags import add_outputs_flag
from helpers.core.workbench import user_path

HELP = "Print the exact prompt behind a row of step5_answers.csv"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("case")
    parser.add_argument("question_id")
    parser.add_argument("--rate", type=float, help="default: the highest")
    parser.add_argument("--mode", help="default: the first")
    parser.add_argument("--trial", type=int, default=1)
    parser.add_argument("--model", metavar="SPEC", help="needed only where several were asked")
    add_outputs_flag(parser)


def run(args: argparse.Namespace) -> None:
    from helpers.study.recorded_prompt import recorded_prompt

    folder = user_path(args.outputs) / args.case
    print(recorded_prompt(folder, args.question_id, args.rate, args.mode, args.trial, args.model))
