"""`unmask kqa`"""

import argparse

from helpers.cli.kqa_flags import JUDGE_HELP, add_judging_flags, judging_parameters
from helpers.core.errors import InputError

HELP = "Score free-text answers against K-QA's statements, or your own"

_AS_GIVEN = ("result_file", "compare", "judge", "on_openai", "version", "gold", "questions", "all_questions", "sample")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--result_file", "--result-file", metavar="FILE", help="the answers (default: K-QA's dummy_res.json)"
    )
    parser.add_argument("--model", action="append", default=[], metavar="SPEC", help="have this model answer instead")
    parser.add_argument("--compare", metavar="FILE", help="a second result file, paired with the first by question")
    parser.add_argument("--version", metavar="NAME", help="the folder in <outputs>/kqa/ (default: from the answers)")
    parser.add_argument("--gold", metavar="FILE", help="your own questions and statements, in K-QA's format")
    parser.add_argument("--sample", action="store_true", help="use the bundled, model-written questions")
    parser.add_argument("--questions", metavar="N|all", help="only the first N questions (default: all)")
    parser.add_argument(
        "--all-questions", action="store_true", help="--model also answers those without statements: K-QA's 1,212"
    )
    parser.add_argument("--judge", metavar="SPEC", help=JUDGE_HELP)
    parser.add_argument("--on_openai", "--on-openai", action="store_true", help="the judge is GPT-4 at OpenAI")
    add_judging_flags(parser)


def run(args: argparse.Namespace) -> None:
    from helpers.study.execute import execute_notebook
    from helpers.study.folder import locked
    from helpers.study.kqa import Scoring

    if len(args.model) > 1:
        raise InputError("Name one --model. To set two side by side, give the first one's results.json to --compare.")
    parameters = {name: getattr(args, name) for name in _AS_GIVEN} | judging_parameters(args)
    parameters["model"] = next(iter(args.model), None)
    scoring = Scoring(**parameters)
    if args.dry_run:
        print(scoring.price())
        return
    print(f"{len(scoring.gold):,} questions with statements, and the judge is {scoring.judge.judge.name}", flush=True)
    with locked(scoring.folder):
        execute_notebook("kqa", parameters | {"sample": scoring.is_sample}, scoring.folder / "notebooks" / "kqa.ipynb")
