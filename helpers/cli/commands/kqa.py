"""`unmask kqa`"""

import argparse

from helpers.cli.flags import add_flags, given
from helpers.core.errors import InputError

HELP = "Score free-text answers against K-QA's statements, or your own"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    from helpers.judges.kqa.settings import ScoringSettings

    parser.add_argument("--model", dest="models", action="append", metavar="SPEC", help="have this model answer")
    add_flags(parser, ScoringSettings, without=["model"])


def run(args: argparse.Namespace) -> None:
    from helpers.judges.kqa.scoring import Scoring
    from helpers.judges.kqa.settings import ScoringSettings
    from helpers.runs.launch import launch

    model, *others = args.models or [None]
    if others:
        raise InputError("Name one --model. To set two side by side, give the first one's results.json to --compare.")
    launch(Scoring(**given(args, ScoringSettings), model=model))
