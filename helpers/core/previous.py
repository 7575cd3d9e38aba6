"""Results are never overwritten: those that new ones would replace move to previous/."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from helpers.core.errors import IncompleteError
from helpers.core.files import file_sha256
from helpers.core.workbench import shown_path


def new_previous(folder: Path) -> Path:
    """An empty folder in previous/, named after the time."""
    stamp = f"{datetime.now():%Y-%m-%d_%H-%M-%S}"
    names = (stamp if number == 1 else f"{stamp}_{number}" for number in count(1))
    kept = next(path for name in names if not (path := folder / "previous" / name).exists())
    kept.mkdir(parents=True)
    return kept


@contextmanager
def replacing(folder: Path, results: Sequence[str], *companions: str) -> Iterator[Path]:
    """Yield a scratch folder. Once it is filled, its files take the place of those named in `folder`.

    The earlier ones are kept if the `results` differ. `companions`, such as a record of usage, are not compared.
    """
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder, prefix=".draft") as scratch:
            drafts = Path(scratch) / "new"
            drafts.mkdir()
            yield drafts
            earlier = [folder / name for name in (*companions, *results) if (folder / name).exists()]
            differ = _contents(folder, results) not in ({}, _contents(drafts, results))
            kept = new_previous(folder) if differ else Path(scratch)
            for path in earlier:
                shutil.move(path, kept / path.name)
            for path in drafts.iterdir():
                path.rename(folder / path.name)
    except OSError as error:
        raise IncompleteError(f"Could not write the results in {folder}: {error.strerror or error}.") from error
    if differ:
        print(f"Earlier results that differ are kept in {shown_path(kept)}")


def _contents(folder: Path, names: Sequence[str]) -> dict[Path, str]:
    files = (file for name in names for file in (folder / name, *(folder / name).rglob("*")) if file.is_file())
    return {file.relative_to(folder): file_sha256(file) for file in files}
