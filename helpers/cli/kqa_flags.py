"""The flags that K-QA's commands share."""

import argparse
from typing import Any

from helpers.cli.flags import add_request_flags, request_parameters

JUDGE_HELP = "embedded (default), a chat model such as ollama:llama3.2:3b, or nli:NAME"


def add_judging_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--judge-option",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="as --model-option, for the judge; where no model answers, either flag will do",
    )
    add_request_flags(parser)


def judging_parameters(args: argparse.Namespace) -> dict[str, Any]:
    """The flags as notebook parameters. A dry run needs no notebook."""
    from helpers.models.options import parse_option_flags

    parameters = {name: value for name, value in request_parameters(args).items() if name != "dry_run"}
    return parameters | {"judge_options": parse_option_flags(args.judge_option)}
