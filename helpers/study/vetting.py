"""`--vet SPEC`: the MCQ judge rates a study's questions, so that the report can leave the flagged ones out."""

import pandas as pd

from helpers.core.errors import InputError
from helpers.core.previous import replacing
from helpers.core.tables import write_table
from helpers.core.workbench import shown_path
from helpers.datasets.mcq import from_table
from helpers.judges.mcq.flagged import FLAGGED_PAGE, describe_flags, flag_table
from helpers.judges.mcq.material import Material
from helpers.judges.mcq.run import McqRun
from helpers.judges.mcq.settings import McqSettings
from helpers.study.study import VETTING_FILE, Study


def check_vetting(study: Study, spec: str, questions: pd.DataFrame) -> None:
    """Raises `InputError`, with the fix, for whatever would stop the vetting."""
    _run(study, spec, questions, study.settings.max_cost).check()


def price_vetting(study: Study, spec: str, questions: pd.DataFrame) -> str:
    return f"Vetting:\n{_run(study, spec, questions, study.settings.max_cost).estimate()}"


def vet(study: Study, spec: str, max_cost: float | None) -> float:
    """Write vetting.csv, and return the dollars spent. An incomplete vetting raises, and leaves that file as it was."""
    run = _run(study, spec, study.read("questions"), max_cost)
    ratings = run.rate()
    run.save(ratings)
    with replacing(study.folder, [VETTING_FILE]) as drafts:
        write_table(flag_table(ratings).assign(judge=run.judge.name), drafts / VETTING_FILE)
    print(f"Vetted by {run.judge.name}: {describe_flags(ratings)} See {shown_path(run.folder / FLAGGED_PAGE)}")
    return run.spent()


def _run(study: Study, spec: str, questions: pd.DataFrame, max_cost: float | None) -> McqRun:
    """Like the definer, the judge takes its settings from models.toml, not from the decoders' flags."""
    if study.case.task != "choice":
        raise InputError(f"--vet rates multiple-choice questions, and those of {study.case.name} have no options.")
    settings = McqSettings(
        model=spec,
        # Outside the case's folder, whose files move to previous/ whenever the masks change.
        output=str(study.outputs / "mcq-vetting" / study.case.name),
        outputs=str(study.outputs),
        concurrency=study.settings.concurrency,
        max_cost=max_cost,
        batch=study.settings.batch,
        scheduler=study.settings.scheduler,
    )
    return McqRun(settings, Material(from_table(questions), {}, study.case.name))
