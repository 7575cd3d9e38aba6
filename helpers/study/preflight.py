"""Everything that can be checked before any work is done."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from helpers.datasets.downloads import fetch
from helpers.steps.language import ensure_pipeline
from helpers.steps.tasks import load_task
from helpers.study.sources import choose_questions, defining_model
from helpers.study.study import Study


@dataclass(frozen=True)
class Plan:
    questions: pd.DataFrame
    available: int
    outside: dict[int, Any]  # by step: what it takes from beyond the folder
    vet: str | None = None  # the judge that rates the questions after step 1


def check_study(study: Study, until: int, vet: str | None = None) -> Plan:
    """Raises `InputError`, with the fix, for whatever would stop steps 1 to `until`."""
    settings, engine = study.settings, study.engine()
    questions, described = choose_questions(study)
    outside: dict[int, Any] = {1: described}
    if until >= 4:
        settings.grid.check(questions, models=len(settings.models))
    if until >= 2 and (definer := defining_model(study)):
        outside[2] = engine.identity(definer)
    if until >= 2 and settings.definer == "published":
        fetch(study.case.data.meanings)
    if until >= 5:
        task, decoders = load_task(study.case.task), study.decoders()
        outside[5] = [(engine.identity(model), task.wording(model).template) for model in decoders]
    if vet:
        from helpers.study.vetting import check_vetting  # Only now: it brings the plotting libraries.

        check_vetting(study, vet, questions)
    ensure_pipeline(study.case.language)
    return Plan(questions, described["questions"]["available"], outside, vet)
