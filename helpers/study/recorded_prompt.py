"""The prompt that a model was sent, rebuilt from a case's folder."""

from pathlib import Path

from helpers.core.errors import InputError, unknown
from helpers.core.formats import TABLES
from helpers.core.record import read_record
from helpers.steps.grid import choose_rows
from helpers.steps.prompts import PromptWriter, Wording


def recorded_wordings(folder: Path) -> dict[str, Wording]:
    models = read_record(folder).get("models", {})
    return {spec: Wording(**model["wording"]) for spec, model in models.items() if "wording" in model}


def recorded_prompt(
    folder: Path, question_id: str, rate: float | None, mode: str | None, trial: int, spec: str | None
) -> str:
    """Uses the wording in run.json, so a template edited since then makes no difference."""
    models = recorded_wordings(folder)
    if not models:
        raise InputError(f"No model has been asked in {folder}, so there is no prompt to show.")
    if spec is None and len(models) > 1:
        raise InputError(f"Several models were asked. Add --model with one of: {', '.join(models)}.")
    if spec is not None and spec not in models:
        raise unknown("model", spec, models)
    return worded_prompt(folder, question_id, rate, mode, trial, models[spec or next(iter(models))])


def worded_prompt(
    folder: Path, question_id: str, rate: float | None, mode: str | None, trial: int, wording: Wording
) -> str:
    rows = TABLES["masked"].read(folder)
    rate = rows["rate"].max() if rate is None else rate
    rows = choose_rows(rows, question_id=question_id, mode=mode, rate=rate, trial=trial)
    return PromptWriter(TABLES["meanings"].read(folder), wording).prompt(next(rows.itertuples()))
