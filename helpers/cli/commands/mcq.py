"""`unmask mcq MODEL [OUTPUT]`"""

import argparse
import io
from contextlib import redirect_stdout
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

from helpers.cli.flags import add_request_flags, request_parameters
from helpers.core.errors import InputError

HELP = "Judge the quality of multiple-choice questions: the published benchmark, or your own"
_NOTEBOOK = "mcq_quality"
_AS_GIVEN = ("model", "output", "mcqs", "gold_path", "criteria", "force_eval", "prompts", "answer_format")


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
    parser.add_argument(
        "--column", action="append", default=[], metavar="OURS=THEIRS", help="name a column of a question file"
    )
    parser.add_argument("--answer-format", metavar="FORMAT", help="letter, text, zero-based or one-based")
    add_request_flags(parser)


def run(args: argparse.Namespace) -> None:
    from helpers.judges.mcq.run import McqRun
    from helpers.judges.mcq.settings import McqSettings
    from helpers.study.execute import execute_notebook
    from helpers.study.folder import locked

    if strange := [flag for flag in args.column if "=" not in flag]:
        raise InputError(f"--column takes OURS=THEIRS, such as context=article; not {strange[0]!r}.")
    columns = dict(flag.split("=", 1) for flag in args.column)
    settings = McqSettings(
        columns=columns, **{name: getattr(args, name) for name in _AS_GIVEN}, **request_parameters(args)
    )
    with redirect_stdout(io.StringIO()):  # The notebook says it all again. Here, bad input stops it before it starts.
        planned = McqRun(settings)
    if settings.dry_run:
        with TemporaryDirectory() as scratch:
            execute_notebook(_NOTEBOOK, asdict(settings), Path(scratch) / f"{_NOTEBOOK}.ipynb")
        return
    planned.check()
    with locked(planned.folder):
        execute_notebook(_NOTEBOOK, asdict(settings), planned.folder / f"{_NOTEBOOK}.ipynb")
