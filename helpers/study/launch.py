"""What `unmask run` does: check, say what is coming, then price or run."""

from typing import Any

from helpers.core.errors import DownloadError
from helpers.core.record import read_record
from helpers.core.workbench import user_path
from helpers.datasets.cases import SAMPLE_SUFFIX
from helpers.datasets.questions import source_file
from helpers.study.pipeline import STEPS
from helpers.study.preflight import Plan, check_study
from helpers.study.pricing import price_study
from helpers.study.run import run_steps
from helpers.study.study import Study, with_recorded_data


def launch(
    case: str,
    outputs: str = "outputs",
    until: int = len(STEPS),
    dry_run: bool = False,
    vet: str | None = None,
    **given: Any,
) -> Study:
    """Run the case's notebooks. `given` are its settings, by the names of the notebooks' parameters."""
    recorded = read_record(user_path(outputs) / case).get("settings", {})
    study = Study(case, outputs, with_recorded_data(case, {"data": None, **given}, recorded))
    if study.case.data.pinned and study.case.data.sample and not given.get("models"):
        study = _or_its_sample(study, given)
    if dry_run:
        study.missing_keys = set()
    plan = check_study(study, until, vet)
    print(_announcement(study, plan), flush=True)
    if dry_run:
        print(f"\n{price_study(study, plan, until)}")
    else:
        run_steps(study, until, plan=plan)
    return study


def _or_its_sample(study: Study, given: dict[str, Any]) -> Study:
    try:
        source_file(study.case.data)
    except DownloadError as error:
        name = study.case.name + SAMPLE_SUFFIX
        print(
            f"{error}\n\nRunning the bundled, model-written sample instead, as {name}. It is NOT {study.case.name}.\n"
        )
        return Study(name, study.outputs, given)
    return study


def _announcement(study: Study, plan: Plan) -> str:
    settings, used = study.settings, len(plan.questions)
    more = " (--questions all takes the rest)" if used < plan.available else ""
    return (
        f"{study.case.name}: {used:,} of {plan.available:,} questions{more}\n"
        f"Rates {', '.join(f'{rate:g}' for rate in settings.rates)}; {', '.join(settings.modes)}; "
        f"{settings.trials} trial{'s' * (settings.trials > 1)}: "
        f"{settings.grid.prompts(used):,} prompts for {' and for '.join(settings.models)}"
    )
