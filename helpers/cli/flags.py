"""The flags that several commands share."""

import argparse
from typing import Any

from helpers.core.errors import InputError


def add_outputs_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--outputs", default="outputs", metavar="DIR", help="results and reply store (default: outputs)"
    )


def add_grid_flags(parser: argparse.ArgumentParser, questions: int, rates: str, modes: str) -> argparse._ArgumentGroup:
    """The arguments are for the help: the quick preset's questions and rates, and the other modes."""
    grid = parser.add_argument_group("what is masked")
    grid.add_argument("--preset", metavar="quick|paper", help="quick (default), or the masking study's published grid")
    grid.add_argument("--questions", metavar="N|all", help=f"the first N questions (quick: {questions})")
    grid.add_argument("--rates", metavar="0,50,100", help=f"per cent of lemmas to mask (quick: {rates})")
    grid.add_argument("--modes", metavar="LIST", help=f"regular (default), {modes}")
    grid.add_argument("--trials", metavar="N", help="draws of the masks (quick: 1)")
    grid.add_argument("--seed", metavar="N", help="moves masks and codes, not the order of questions (default: 12345)")
    return grid


def add_column_flags(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--column", action="append", default=[], metavar="OURS=THEIRS", help="name a column, as in context=article"
    )
    parser.add_argument("--answer-format", metavar="FORMAT", help="letter, text, zero-based or one-based")


def column_parameters(args: argparse.Namespace) -> dict[str, Any]:
    """How to read a question file, as notebook parameters."""
    if strange := [flag for flag in args.column if "=" not in flag]:
        raise InputError(f"--column takes OURS=THEIRS, such as context=article; not {strange[0]!r}.")
    return {"columns": dict(flag.split("=", 1) for flag in args.column), "answer_format": args.answer_format}


def add_request_flags(parser: argparse.ArgumentParser) -> None:
    add_outputs_flag(parser)
    group = parser.add_argument_group("requests")
    group.add_argument(
        "--model-option",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="max_tokens, top_p, num_ctx, think and the like; repeat for several",
    )
    group.add_argument(
        "--temperature", type=_temperature, metavar="T", help="a number, or 'default' for the service's (default: 0)"
    )
    group.add_argument("--concurrency", type=int, metavar="N", help="the most requests in flight for one model")
    group.add_argument("--dry-run", action="store_true", help="print requests, tokens and dollars, and ask no model")
    group.add_argument("--max-cost", type=float, metavar="USD", help="stop before the run costs more")
    group.add_argument("--batch", action="store_true", help="use OpenAI's or Anthropic's batch API, at half price")
    group.add_argument("--scheduler", metavar="ADDRESS", help="send the work to this Dask scheduler")


def request_parameters(args: argparse.Namespace) -> dict[str, Any]:
    """The request flags, as notebook parameters."""
    from helpers.models.options import parse_option_flags

    names = ("outputs", "temperature", "concurrency", "dry_run", "max_cost", "batch", "scheduler")
    return {"model_options": parse_option_flags(args.model_option), **{name: getattr(args, name) for name in names}}


def _temperature(text: str) -> float | str:
    try:
        return text if text == "default" else float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected a number or 'default', not {text!r}") from None
