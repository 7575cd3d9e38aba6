"""The prompt that a model was sent, rebuilt from a case's folder."""

from pathlib import Path

from helpers.core.errors import InputError, unknown
from helpers.core.formats import TABLES
from helpers.core.record import read_record
from helpers.steps.grid import choose_rows
from helpers.steps.prompts import PromptWriter, Wording


def recorded_prompt(
    folder: Path, question_id: str, rate: float | None, mode: str | None, trial: int, spec: str | None
) -> str:
    """Uses the wording in run.json, so a template edited since then makes no difference."""
    models = {name: model for name, model in read_record(folder).get("models", {}).items() if "wording" in model}
    if not models:
        raise InputError(f"No model has been asked in {folder}, so there is no prompt to show.")
    if spec is None and len(models) > 1:
        raise InputError(f"Several models were asked. Add --model with one of: {', '.join(models)}.")
    if spec is not None and spec not in models:
        raise unknown("model", spec, models)
    rows = TABLES["masked"].read(folder)
    rate = rows["rate"].max() if rate is None else rate
    rows = choose_rows(rows, question_id=question_id, mode=mode, rate=rate, trial=trial)
    wording = Wording(**models[spec or next(iter(models))]["wording"])
    return PromptWriter(TABLES["meanings"].read(folder), wording).prompt(next(rows.itertuples()))
