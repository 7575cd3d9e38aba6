"""Telling the user's edits from our own changes, even in a clone, where both are made to the same files."""

import json
from functools import cache
from pathlib import Path

from helpers.core.files import file_sha256, fingerprint
from helpers.core.workbench import BUNDLED, resource

SHIPPED_FILE = BUNDLED / "data" / "shipped.txt"


def edit_of(path: Path) -> str | None:
    """The file's hash, or None if some release shipped it as it is."""
    found = content_hash(path)
    return None if found in _shipped() else found


def content_hash(path: Path) -> str:
    return (fingerprint(_code(path)) if path.suffix == ".ipynb" else file_sha256(path))[:16]


def notebook_code(name: str) -> list[str]:
    return _code(resource(f"notebooks/{name}.ipynb"))


def _code(path: Path) -> list[str]:
    """A notebook's own code alone, since JupyterLab adds outputs, and papermill a cell."""
    try:
        cells = [cell for cell in json.loads(path.read_bytes())["cells"] if cell["cell_type"] == "code"]
        own = [
            "".join(cell["source"]) for cell in cells if "injected-parameters" not in cell["metadata"].get("tags", ())
        ]
    except (ValueError, KeyError, TypeError):
        return [file_sha256(path)]  # Running it will say what is wrong.
    return [source for source in own if source.strip()]


@cache
def _shipped() -> set[str]:
    return set(SHIPPED_FILE.read_text(encoding="utf-8").split())
