"""The files of a judge's results. Earlier ones that differ move to previous/, and nothing else is touched."""

import json
import re
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from helpers.core.errors import IncompleteError
from helpers.core.files import file_sha256, fingerprint
from helpers.core.workbench import shown_path
from helpers.datasets.mcq_labels import Labels
from helpers.judges.mcq.ratings import Rating

FORMAT_VERSION = 1  # of the record, and of the files beside it


@contextmanager
def replacing(folder: Path, names: Sequence[str], record: str) -> Iterator[Path]:
    """Yield a scratch folder. Once it is filled, its files take the place of `names` and `record` in `folder`."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder, prefix=".draft") as scratch:
            drafts = Path(scratch) / "new"
            drafts.mkdir()
            yield drafts
            earlier = [folder / name for name in (record, *names) if (folder / name).exists()]
            differ = _contents(folder, names) not in ({}, _contents(drafts, names))
            kept = _new_previous(folder) if differ else Path(scratch)
            for path in earlier:
                shutil.move(path, kept / path.name)
            for path in drafts.iterdir():
                path.rename(folder / path.name)
    except OSError as error:
        raise IncompleteError(f"Could not write the results in {folder}: {error.strerror or error}.") from error
    if differ:
        print(f"Earlier results that differ are kept in {shown_path(kept)}")


def evaluation_table(ratings: Sequence[Rating], gold: Labels) -> pd.DataFrame:
    ids = list(dict.fromkeys(rating.task.mcq.id for rating in ratings))
    numbers = sorted({rating.task.criterion.number for rating in ratings})
    rated = {rating.task.pair: rating.value for rating in ratings}
    columns = {
        f"{kind} {number}": pd.array([labels.get((name, number)) for name in ids], dtype="Int64")
        for kind, labels in (("criteria", gold), ("auto", rated))
        for number in numbers
    }
    return pd.DataFrame({"questionID": ids, **columns})


def write_responses(ratings: Sequence[Rating], folder: Path) -> None:
    """A rating that took no conversation has one message, with the role `check`."""
    spellings = Counter(name.casefold() for name in {rating.task.mcq.id for rating in ratings})
    for rating in ratings:
        name, number = rating.task.pair
        # An id from a table can be anything, and some disks don't tell a from A.
        if not re.fullmatch(r"\w[\w .()+-]*", name) or len(name.encode()) > 200 or spellings[name.casefold()] > 1:
            name = f"{re.sub(r'[^A-Za-z0-9]+', '_', name)[:60]}-{fingerprint(name)[:12]}"
        messages = [message._asdict() for message in rating.messages]
        path = folder / f"criteria_{number}" / f"{name}.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        content = messages or [{"role": "check", "content": f"{rating.value}: {rating.reason}"}]
        path.write_text(json.dumps(content, indent=4) + "\n", encoding="utf-8")


def _contents(folder: Path, names: Sequence[str]) -> dict[Path, str]:
    files = (file for name in names for file in (folder / name, *(folder / name).rglob("*")) if file.is_file())
    return {file.relative_to(folder): file_sha256(file) for file in files}


def _new_previous(folder: Path) -> Path:
    stamp = f"{datetime.now():%Y-%m-%d_%H-%M-%S}"
    names = (stamp if number == 1 else f"{stamp}_{number}" for number in count(1))
    kept = next(path for name in names if not (path := folder / "previous" / name).exists())
    kept.mkdir(parents=True)
    return kept
