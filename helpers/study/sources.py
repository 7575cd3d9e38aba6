"""What a study's settings name: its questions and its definer."""

from typing import Any

import pandas as pd

from helpers.core.errors import InputError, unknown
from helpers.core.tables import read_table
from helpers.datasets.downloads import fetch
from helpers.datasets.questions import load_questions
from helpers.engine import Engine
from helpers.models import Model
from helpers.steps.define import Definer, Definition
from helpers.steps.definers.asked import ModelDefiner
from helpers.steps.definers.published import PublishedDefiner
from helpers.study.study import Study


def choose_questions(study: Study) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The first N of the case's questions, and what run.json says of them."""
    wanted = study.settings.questions
    found = load_questions(study.case, at_least=0 if wanted == "all" else int(wanted))
    table = found.table if wanted == "all" else found.table.head(int(wanted))
    return table, {"questions": {"used": len(table), "available": len(found.table)}, "data": found.sources}


def defining_model(study: Study) -> Model | None:
    """The definer, checked, if it is a model. It takes its settings from models.toml, not from the decoders' flags."""
    spec = study.settings.definer
    if ":" in spec:
        return study.checked(study.run.load(spec, {}))
    if spec not in ("embedded", "published"):
        raise InputError(f"{unknown('definer', spec, ('embedded', 'published'))} Or name a model, as ollama:gemma2.")
    if spec == "published" and not study.case.data.meanings:
        raise InputError(f"No meanings were published for {study.case.name!r}. Use --definer embedded, or a model.")
    return None


def load_definer(study: Study, engine: Engine) -> Definer:
    if model := defining_model(study):
        return ModelDefiner(model, engine)
    if study.settings.definer == "published":
        return PublishedDefiner(read_table(fetch(study.case.data.meanings), {}))
    return _embedded


def _embedded(words: pd.DataFrame, questions: pd.DataFrame) -> list[Definition]:
    from helpers.steps.definers.embedded import embedded_meanings

    return [Definition(meaning) for meaning in embedded_meanings(words)]
