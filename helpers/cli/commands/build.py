"""`unmask build rqa` and `unmask build uqa`"""

import argparse
from dataclasses import asdict, fields

from helpers.cli.flags import add_request_flags, request_parameters

HELP = "Build fresh questions from RealtimeQA's weeks or from your own documents"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    kinds = parser.add_subparsers(dest="kind", required=True, title="kinds of question")
    rqa = _add_kind(kinds, "rqa", "News questions from a range of RealtimeQA's weeks")
    rqa.add_argument("--start", required=True, metavar="YYYY-MM-DD", help="the first day, such as a model's cut-off")
    rqa.add_argument("--end", metavar="YYYY-MM-DD", help="the last day (default: today)")
    rqa.add_argument("--model", metavar="SPEC", help="checks that the evidence suffices (default: the embedded model)")

    uqa = _add_kind(kinds, "uqa", "Questions that a chat model writes on your own documents")
    uqa.add_argument("documents", nargs="+", metavar="DOCUMENT", help="a text or Markdown file, or a folder of them")
    uqa.add_argument("--model", metavar="SPEC", help="the chat model that writes the questions (required)")
    uqa.add_argument("--checker", metavar="SPEC", help="checks that the passage suffices (default: the writer)")
    uqa.add_argument("--per-passage", type=int, metavar="N", help="questions to write on each passage (default: 3)")
    uqa.add_argument("--passages", type=int, metavar="N", help="use only N passages, evenly spread (default: all)")
    uqa.add_argument("--seed", type=int, metavar="N", help="moves the order of the options (default: 12345)")


def _add_kind(kinds: argparse._SubParsersAction, kind: str, summary: str) -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser = kinds.add_parser(kind, help=summary, description=summary)
    parser.add_argument("--name", help=f"the folder in <outputs>/built/ (default: fresh-{kind})")
    parser.add_argument("--no-check", dest="check", action="store_false", help="skip the check for answerability")
    add_request_flags(parser)
    return parser


def run(args: argparse.Namespace) -> None:
    from helpers.builders.settings import BuildSettings
    from helpers.study.execute import execute_in

    given = {setting.name: getattr(args, setting.name, None) for setting in fields(BuildSettings)}
    settings = BuildSettings(
        **{name: value for name, value in given.items() if value is not None} | request_parameters(args)
    )
    execute_in(settings.folder, "build_questions", asdict(settings))
