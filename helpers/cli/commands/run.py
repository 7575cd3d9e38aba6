"""`unmask run CASE`"""

import argparse

from helpers.cli.flags import add_flags, given

HELP = "Run a masking study through the six notebooks"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    from helpers.study.settings import Settings

    parser.add_argument("case", help="demo, rqa, uqa, aqua-case1, mskcal, ...; or a new name, with --data")
    add_flags(parser, Settings)


def run(args: argparse.Namespace) -> None:
    from helpers.core.startup import importing
    from helpers.core.workbench import load_dotenv
    from helpers.runs.spare import clients_of, copies_as_spares, spare_kernels, start_spare
    from helpers.steps.pipeline import STEPS
    from helpers.study.settings import Settings

    settings = given(args, Settings)
    load_dotenv()  # some packages read their variables as they are imported
    with copies_as_spares(len(STEPS)), spare_kernels():
        start_spare(clients_of(settings.get("models") or ()))
        with importing():
            from helpers.running import launch

        launch(args.case, **settings)
