"""Saving step 5, which several models and several runs add to."""

from dataclasses import asdict

import pandas as pd

from helpers.core.errors import IncompleteError
from helpers.core.formats import TABLES
from helpers.core.record import read_record
from helpers.engine import Engine
from helpers.runs.run import describe_model
from helpers.steps.decode import Decoding
from helpers.study.study import Study

_SAME_RESULT = ["question_id", "model", "mode", "rate", "trial", "outcome", "correct", "reply"]


def save_answers(study: Study, answers: pd.DataFrame, decoding: Decoding, engine: Engine) -> None:
    """Write these models' rows beside those of the models asked before, then fail if any request has no reply."""
    specs = [model.spec for model in decoding.models]
    described = {
        model.spec: describe_model(model, engine) | {"wording": asdict(decoding.writers[model.spec].wording)}
        for model in decoding.models
    }
    table, loses_nothing = answers, True
    if study.path("answers").exists():
        earlier = study.read("answers")
        is_asked_again = earlier["model"].isin(specs)
        loses_nothing = _hashes(earlier[is_asked_again & (earlier["outcome"] != "failed")]).isin(_hashes(answers)).all()
        # Columns that a researcher added to the earlier rows stay with them.
        if added := [name for name in TABLES["answers"].added(earlier) if name not in answers]:
            key = [name for name in (*_SAME_RESULT, "quantity") if name in answers and name in earlier]
            table = answers = answers.merge(earlier[[*key, *added]], how="left", on=key)
        if not is_asked_again.all():
            table = pd.concat([earlier[~is_asked_again], answers], ignore_index=True)
        described = read_record(study.folder).get("models", {}) | described
    study.write("answers", table, extends=loses_nothing, models=described)
    failed = answers["reason"][answers["outcome"] == "failed"]
    if len(failed):
        cause = engine.stopped or failed.mode().iloc[0]
        raise IncompleteError(f"Incomplete: {len(failed):,} of {len(answers):,} rows have no reply. {cause}")


def _hashes(answers: pd.DataFrame) -> pd.Series:
    comparable = answers[_SAME_RESULT].astype({"rate": float, "trial": int, "correct": "boolean"})
    return pd.util.hash_pandas_object(comparable, index=False, categorize=False)
