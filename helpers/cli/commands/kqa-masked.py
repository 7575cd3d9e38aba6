"""`unmask kqa-masked`"""

import argparse

from helpers.cli.kqa_flags import JUDGE_HELP, add_judging_flags, judging_parameters

HELP = "Mask K-QA's questions, have a model answer, and plot Comp and Hall against the rate"

_AS_GIVEN = ("models", "definer", "judge", "data", "preset", "questions", "rates", "modes", "trials", "seed", "dry_run")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", dest="models", action="append", metavar="SPEC", help="answers; repeat for several")
    parser.add_argument("--definer", metavar="SPEC", help="who writes meanings: embedded (default) or a model")
    parser.add_argument("--judge", metavar="SPEC", help=JUDGE_HELP)
    parser.add_argument("--data", "--gold", metavar="FILE", help="your own questions and statements, in K-QA's format")
    grid = parser.add_argument_group("what is masked")
    grid.add_argument("--preset", metavar="quick|paper", help="quick (default), or the masking study's published grid")
    grid.add_argument("--questions", metavar="N|all", help="the first N questions (quick: 10)")
    grid.add_argument("--rates", metavar="0,50,100", help="per cent of lemmas to mask (quick: 0,50,100)")
    grid.add_argument("--modes", metavar="LIST", help="regular (default), partial, strict, lenient")
    grid.add_argument("--trials", metavar="N", help="draws of the masks (quick: 1)")
    grid.add_argument("--seed", metavar="N", help="moves masks and codes (default: 12345)")
    add_judging_flags(parser)


def run(args: argparse.Namespace) -> None:
    from helpers.study.kqa_masked import launch_masked

    launch_masked(**{name: getattr(args, name) for name in _AS_GIVEN}, **judging_parameters(args))
