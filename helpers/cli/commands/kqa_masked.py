"""`unmask kqa-masked`"""

import argparse

from helpers.cli.flags import add_grid_flags
from helpers.cli.kqa_flags import JUDGE_HELP, add_judging_flags, judging_parameters

HELP = "Mask K-QA's questions, have a model answer, and plot Comp and Hall against the rate"

_AS_GIVEN = ("models", "definer", "judge", "data", "preset", "questions", "rates", "modes", "trials", "seed", "dry_run")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", dest="models", action="append", metavar="SPEC", help="answers; repeat for several")
    parser.add_argument("--definer", metavar="SPEC", help="who writes meanings: embedded (default) or a model")
    parser.add_argument("--judge", metavar="SPEC", help=JUDGE_HELP)
    parser.add_argument("--data", "--gold", metavar="FILE", help="your own questions and statements, in K-QA's format")
    add_grid_flags(parser, questions=10, rates="0,50,100", modes="partial, strict, lenient")
    add_judging_flags(parser)


def run(args: argparse.Namespace) -> None:
    from helpers.study.kqa_masked import launch_masked

    launch_masked(**{name: getattr(args, name) for name in _AS_GIVEN}, **judging_parameters(args))
