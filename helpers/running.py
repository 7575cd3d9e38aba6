"""`unmask run` and `unmask.run`. It stands above the judges, since a study may have its questions vetted."""

from pathlib import Path
from typing import Any

from helpers.engine.ledger import one_cap
from helpers.runs.launch import launch as launch_job
from helpers.study.job import StudyJob
from helpers.study.opening import start_study
from helpers.study.study import Study


def launch(case: str, outputs: str | Path = "outputs", **settings: Any) -> Study:
    """Run a case's notebooks. Settings have the names of their parameters. The result has `.accuracy` and `.folder`."""
    study = start_study(case, outputs, settings)
    with one_cap():  # for a pilot too
        if study.settings.precision:
            from helpers.study.planning import planned

            study = planned(study, [name for name, value in settings.items() if value is not None])
        if study.settings.vet:
            from helpers.judges.mcq.vetting import VettedStudy  # Only now: it brings the plotting libraries.

            launch_job(VettedStudy(study))
        else:
            launch_job(StudyJob(study))
    return study
