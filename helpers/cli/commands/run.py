"""`unmask run CASE`"""

import argparse

from helpers.cli.flags import add_column_flags, add_grid_flags, add_request_flags, column_parameters, request_parameters

HELP = "Run a masking study through the six notebooks"

_AS_GIVEN = (
    "preset",
    "questions",
    "rates",
    "modes",
    "trials",
    "seed",
    "shuffle_options",
    "numbers",
    "definer",
    "models",
)
_OWN_DATA = ("data", "spacy_model")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("case", help="demo, rqa, uqa, aqua-case1, mskcal, ...; or a new name, with --data")
    parser.add_argument(
        "--model", dest="models", action="append", metavar="SPEC", help="the decoder; repeat for several"
    )
    parser.add_argument(
        "--definer", metavar="SPEC", help="who writes meanings: embedded (default), published or a model"
    )
    parser.add_argument("--until", type=int, choices=range(1, 7), default=6, metavar="N", help="stop after step N")
    parser.add_argument("--vet", metavar="SPEC", help="first have this judge (or embedded) flag faulty questions")
    grid = add_grid_flags(parser, questions=50, rates="by 20", modes="partial, strict, lenient, closed-book")
    grid.add_argument("--numbers", metavar="FACTOR|off", help="override the case's number conversion")
    grid.add_argument("--shuffle-options", action="store_true", help="reorder options in each trial")
    own = parser.add_argument_group("your own questions")
    own.add_argument("--data", metavar="FILE", help="CSV, TSV, JSON, JSON Lines, XLSX or Parquet")
    add_column_flags(own)
    own.add_argument("--spacy-model", metavar="NAME", help="another spaCy pipeline, such as de_core_news_sm")
    add_request_flags(parser)


def run(args: argparse.Namespace) -> None:
    from helpers.study.launch import launch

    given = {name: getattr(args, name) for name in (*_AS_GIVEN, *_OWN_DATA)}
    launch(args.case, until=args.until, vet=args.vet, **given, **column_parameters(args), **request_parameters(args))
