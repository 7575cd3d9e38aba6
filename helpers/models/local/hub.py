"""Downloads from the Hugging Face Hub into its usual cache. What is cached is used without asking the network."""

import fnmatch
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import huggingface_hub
from tqdm import tqdm

from helpers.core.errors import DownloadError


def settings_folder(repository: str, revision: str | None, patterns: list[str]) -> Path:
    """The snapshot's folder, with the small files that match `patterns` in it."""
    if cached := cached_folder(repository, revision, patterns):
        return cached
    with _explained(repository):
        return _snapshot(repository, revision, patterns, offline=False)


def cached_folder(repository: str, revision: str | None, patterns: list[str]) -> Path | None:
    with suppress(OSError, ValueError):
        cached = _snapshot(repository, revision, patterns, offline=True)
        # Another program may have fetched the config alone.
        if (cached / "config.json").is_file() and any(cached.glob("tokenizer*.json")):
            return cached
    return None


def download_weights(repository: str, revision: str, patterns: list[str]) -> None:
    """Fetch the files that match the first of `patterns` to match any."""
    print(f"Downloading {repository} from Hugging Face (once).", file=sys.stderr)
    with _explained(repository):
        # Variants such as model.fp16.safetensors repeat the weights.
        names = [
            name for name in huggingface_hub.list_repo_files(repository, revision=revision) if name.count(".") == 1
        ]
        for name in next(filter(None, (fnmatch.filter(names, pattern) for pattern in patterns)), []):
            huggingface_hub.hf_hub_download(repository, name, revision=revision, tqdm_class=_TextBar)


def first_line(cause: object) -> str:
    return (str(cause).strip() or repr(cause)).splitlines()[0].rstrip(". ")


def _snapshot(repository: str, revision: str | None, patterns: list[str], *, offline: bool) -> Path:
    return Path(
        huggingface_hub.snapshot_download(
            repository,
            revision=revision,
            allow_patterns=patterns,
            ignore_patterns="*/*",
            local_files_only=offline,
            tqdm_class=_NoBar,
        )
    )


@contextmanager
def _explained(repository: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the Hub's client passes on its HTTP library's errors as well as its own
        raise DownloadError(
            f"Could not download {repository} from Hugging Face ({first_line(error)}). Check the name and the "
            "network, and set HF_TOKEN for a gated model. Without a network, copy the Hugging Face cache "
            "(~/.cache/huggingface, or HF_HOME) from a machine that has the model."
        ) from error


class _TextBar(tqdm):
    """The Hub's own bar is a widget in a notebook, which would not reach the terminal through papermill."""

    def __init__(self, *args: Any, **settings: Any) -> None:
        super().__init__(*args, **settings | {"file": sys.stderr, "ncols": 100, "mininterval": 1})


class _NoBar(tqdm):
    def __init__(self, *args: Any, **settings: Any) -> None:
        super().__init__(*args, **settings | {"disable": True})
