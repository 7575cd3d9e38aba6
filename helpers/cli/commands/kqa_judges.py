"""`unmask kqa-judges`"""

import argparse

from helpers.cli.kqa_flags import JUDGE_HELP, add_judging_flags, judging_parameters

HELP = "Measure how far K-QA judges agree with three physicians"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--judge", dest="judges", action="append", metavar="SPEC", help=f"{JUDGE_HELP}; repeat for several"
    )
    parser.add_argument(
        "--questions", metavar="N|all", help="only the pairs of the first N questions (default: all 50)"
    )
    parser.add_argument(
        "--tune", action="store_true", help="fit the embedded judge anew, into data/judges/kqa-embedded.json"
    )
    add_judging_flags(parser)


def run(args: argparse.Namespace) -> None:
    from helpers.study.execute import execute_notebook
    from helpers.study.folder import locked
    from helpers.study.kqa_judges import Measuring

    parameters = {name: getattr(args, name) for name in ("judges", "questions", "tune")} | judging_parameters(args)
    measuring = Measuring(**parameters)
    if args.dry_run:
        print(measuring.price())
        return
    with locked(measuring.folder):
        execute_notebook("kqa_judges", parameters, measuring.folder / "notebooks" / "kqa_judges.ipynb")
