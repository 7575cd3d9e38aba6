"""`unmask mcq MODEL [OUTPUT]`"""

import argparse
import io
from contextlib import redirect_stdout
from dataclasses import asdict

from helpers.cli.flags import add_column_flags, add_request_flags, column_parameters, request_parameters

HELP = "Judge the quality of multiple-choice questions: the published benchmark, or your own"
_AS_GIVEN = ("model", "output", "mcqs", "gold_path", "criteria", "force_eval", "prompts")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model", metavar="MODEL", help="embedded, a model spec, or models.model_gpt, _claude or _llama3"
    )
    parser.add_argument("output", nargs="?", metavar="OUTPUT", help="the results' folder (default: <outputs>/mcq)")
    parser.add_argument("--mcqs", metavar="PATH", help="a folder of MCQ files, or a question file (default: published)")
    parser.add_argument("--gold-path", metavar="PATH", help="a CSV of gold labels, or a folder of them")
    parser.add_argument("--criteria", metavar="145", help="digits, or a list such as 1,4,12 (default: all)")
    parser.add_argument(
        "--force-eval", action=argparse.BooleanOptionalAction, default=False, help="also rate pairs with no gold label"
    )
    parser.add_argument("--prompts", metavar="DIR", help="a folder of criteria_N/ folders (default: data/criteria)")
    add_column_flags(parser)
    add_request_flags(parser)


def run(args: argparse.Namespace) -> None:
    from helpers.judges.mcq.run import McqRun
    from helpers.judges.mcq.settings import McqSettings
    from helpers.study.execute import execute_in

    given = {name: getattr(args, name) for name in _AS_GIVEN}
    settings = McqSettings(**given, **column_parameters(args), **request_parameters(args))
    with redirect_stdout(io.StringIO()):  # The notebook says it all again. Here, bad input stops it before it starts.
        planned = McqRun(settings)
    if not settings.dry_run:
        planned.check()
    execute_in(planned.folder, "mcq_quality", asdict(settings))
