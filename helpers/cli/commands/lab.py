"""`unmask lab`"""

import argparse
import importlib.util
import os
import sys

from helpers.core.advice import BY_COMMAND
from helpers.core.errors import InputError, missing_extra
from helpers.core.workbench import workbench_root

HELP = "Open this workbench's notebooks in JupyterLab"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("options", nargs="*", metavar="-- OPTION", help="passed on to JupyterLab")


def run(args: argparse.Namespace) -> None:
    if importlib.util.find_spec("jupyterlab") is None:
        raise missing_extra("JupyterLab", "lab")
    if not (workbench_root() / "notebooks").is_dir():
        raise InputError(f"{workbench_root()} has no notebooks/. Lay them out with `unmask init .`.")
    del os.environ[BY_COMMAND]  # Its kernels speak to a person in a notebook.
    os.chdir(workbench_root())
    os.execv(sys.executable, [sys.executable, "-m", "jupyterlab", *args.options])
