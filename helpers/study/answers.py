"""Saving step 5, which several models and several runs add to."""

from dataclasses import asdict
from typing import Any

import pandas as pd

from helpers.core.errors import IncompleteError
from helpers.core.record import read_record
from helpers.engine import Engine
from helpers.models import Model
from helpers.steps.decode import Decoding
from helpers.study.study import Study

_SAME_RESULT = ["question_id", "model", "mode", "rate", "trial", "outcome", "correct", "reply"]


def save_answers(study: Study, answers: pd.DataFrame, decoding: Decoding, engine: Engine) -> None:
    """Write these models' rows beside those of the models asked before, then fail if any request has no reply."""
    specs = [model.spec for model in decoding.models]
    described = {model.spec: _describe(model, decoding, engine) for model in decoding.models}
    table, loses_nothing = answers, True
    if study.path("answers").exists():
        earlier = study.read("answers")
        is_asked_again = earlier["model"].isin(specs)
        loses_nothing = _hashes(earlier[is_asked_again & (earlier["outcome"] != "failed")]).isin(_hashes(answers)).all()
        if not is_asked_again.all():
            table = pd.concat([earlier[~is_asked_again], answers], ignore_index=True)
        described = read_record(study.folder).get("models", {}) | described
    study.write("answers", table, extends=loses_nothing, models=described)
    failed = answers["reason"][answers["outcome"] == "failed"]
    if len(failed):
        cause = engine.stopped or failed.mode().iloc[0]
        raise IncompleteError(f"Incomplete: {len(failed):,} of {len(answers):,} rows have no reply. {cause}")


def _describe(model: Model, decoding: Decoding, engine: Engine) -> dict[str, Any]:
    return {
        "answers_by": model.answers_by,
        "identity": engine.identity(model),
        "options": {name: value for name, value in asdict(model.options).items() if value is not None},
        "wording": asdict(decoding.writers[model.spec].wording),
        "usage": engine.usage().get(model.spec, {}),
    }


def _hashes(answers: pd.DataFrame) -> pd.Series:
    comparable = answers[_SAME_RESULT].astype({"rate": float, "trial": int, "correct": "boolean"})
    return pd.util.hash_pandas_object(comparable, index=False, categorize=False)
