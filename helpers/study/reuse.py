"""Whether a step's files still stand: a step reruns when its inputs, settings or code change."""

import json
from functools import cache
from pathlib import Path

import helpers
from helpers.core.files import file_sha256, fingerprint
from helpers.core.record import read_record, update_record
from helpers.core.workbench import resources
from helpers.study.execute import notebook_path
from helpers.study.pipeline import Step
from helpers.study.study import Study


def step_key(study: Study, step: Step, outside: object) -> str:
    """`outside` is what the step takes from beyond the folder: the data's hashes, or the models' identities."""
    case = study.case.as_dict()
    number_rule = case.pop("numbers")
    return fingerprint(
        {1: case, 3: number_rule}.get(step.number),
        {name: getattr(study.settings, name) for name in step.settings},
        [file_sha256(study.path(name)) for name in step.reads],
        outside,
        _notebook_code(step.notebook),
        _package_code(),
        [_wording_hashes("data/prompts"), _wording_hashes("data/concepts")] if step.asks_models else None,
    )


def is_reusable(study: Study, step: Step, key: str) -> bool:
    is_written = bool(step.writes) and all(study.path(name).exists() for name in step.writes)
    return is_written and read_record(study.folder).get("steps", {}).get(str(step.number)) == key


def remember(study: Study, step: Step, key: str) -> None:
    """Only the command does this. A notebook run by hand may have edited cells, so its files get no key."""
    update_record(study.folder, steps=read_record(study.folder).get("steps", {}) | {str(step.number): key})


def _notebook_code(name: str) -> list[str] | str:
    """Its code alone, since saving it in JupyterLab adds outputs."""
    text = notebook_path(name).read_text(encoding="utf-8")
    try:
        return ["".join(cell["source"]) for cell in json.loads(text)["cells"] if cell["cell_type"] == "code"]
    except (ValueError, KeyError):
        return text  # Running it will say what is wrong.


def _wording_hashes(folder: str) -> dict[str, str]:
    return {name: file_sha256(path) for name, path in resources(folder, "*.*").items()}


@cache
def _package_code() -> list[str]:
    package = Path(helpers.__file__).parent
    parts = ("core", "datasets", "models", "steps", "study")
    return [file_sha256(path) for part in parts for path in sorted((package / part).rglob("*.py"))]
