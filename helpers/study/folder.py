"""A case's folder: one run at a time, and results that no longer fit are kept in previous/."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from filelock import FileLock, Timeout

from helpers.core.errors import IncompleteError, InputError
from helpers.core.formats import TABLES
from helpers.core.previous import new_previous
from helpers.core.record import RECORD_FILE

# The command holds the lock, and tells its own kernels so.
_HELD = "UNMASK_LOCKED_FOLDER"
_NEVER_MOVED = (RECORD_FILE, "notebooks", "previous")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """The operating system releases the lock if the process dies, so none is ever stale."""
    held_before = os.environ.get(_HELD, "")
    if held_before == str(folder.resolve()):
        yield
        return
    try:
        folder.mkdir(parents=True, exist_ok=True)
        _lock(folder.resolve()).acquire(blocking=False)
    except Timeout:
        raise InputError(f"Another run is working in {folder}. Wait for it, or choose other --outputs.") from None
    except OSError as error:
        raise InputError(f"Can't write to {folder}: {error.strerror}.") from None
    os.environ[_HELD] = str(folder.resolve())
    try:
        yield
    finally:
        os.environ[_HELD] = held_before
        _lock(folder.resolve()).release()


@cache
def _lock(folder: Path) -> FileLock:
    return FileLock(folder / ".lock")


def set_aside(folder: Path, staying: list[Path]) -> Path:
    """Move all results but `staying` to previous/, with copies of those, so that it holds a whole study."""
    in_order = [table.file for table in TABLES.values()]
    leaving = sorted(
        (path for path in folder.glob("[!.]*") if path.name not in _NEVER_MOVED and path not in staying),
        key=lambda path: in_order.index(path.name) if path.name in in_order else len(in_order),
    )
    try:
        kept = new_previous(folder)
        for path in filter(Path.is_file, [*staying, folder / RECORD_FILE]):
            shutil.copy2(path, kept)
        if (folder / "notebooks").is_dir():
            shutil.copytree(folder / "notebooks", kept / "notebooks", ignore=shutil.ignore_patterns(".*"))
        # Last things first: whenever this is cut short, no table is left without the ones that it was made from.
        for path in reversed(leaving):
            path.rename(kept / path.name)
    except OSError as error:
        raise IncompleteError(f"Could not keep the earlier results in {folder / 'previous'}: {error}.") from error
    return kept
