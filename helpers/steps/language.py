"""The spaCy pipeline, fetched on first use."""

import importlib
import importlib.util
import re
import subprocess
import sys
from functools import cache
from typing import Any

from helpers.core.errors import InputError
from helpers.core.workbench import user_path

_OFFICIAL_NAME = re.compile(r"[a-z]{2,3}_(core|dep|ent)_[a-z]+_(sm|md|lg|trf)")


def is_installed(name: str) -> bool:
    """Looks without importing spaCy, which takes seconds."""
    is_package = name.isidentifier() and importlib.util.find_spec(name) is not None
    return is_package or (user_path(name) / "config.cfg").is_file()


def install_command(name: str) -> str:
    return f"{sys.executable} -m spacy download {name}"


def ensure_pipeline(name: str) -> None:
    if is_installed(name):
        return
    if not _OFFICIAL_NAME.fullmatch(name):
        raise InputError(
            f"{name!r} is no installed spaCy pipeline, folder or official name such as de_core_news_sm. "
            "https://spacy.io/models lists them."
        )
    print(f"Fetching the spaCy pipeline {name}.", flush=True)
    subprocess.run([sys.executable, "-m", "spacy", "download", name], capture_output=True, check=False)
    importlib.invalidate_caches()
    if not is_installed(name):
        raise InputError(
            f"The spaCy pipeline {name} is missing and could not be fetched. With a network, run "
            f"`{install_command(name)}`, or in a conda environment `conda install -c conda-forge spacy-model-{name}`."
        )


@cache
def load_pipeline(name: str) -> Any:
    ensure_pipeline(name)
    import spacy

    try:
        return spacy.load(user_path(name) if (user_path(name) / "config.cfg").is_file() else name)
    except (OSError, AttributeError, ValueError) as error:
        raise InputError(f"spaCy could not load the pipeline {name}: {error}") from None
