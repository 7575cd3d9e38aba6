"""Running a study's notebooks in order."""

from typing import Any

from helpers.core.errors import IncompleteError, Interrupted, UnmaskError
from helpers.study.execute import execute_notebook
from helpers.study.folder import locked
from helpers.study.pipeline import STEPS, Step
from helpers.study.preflight import Plan, check_study
from helpers.study.reuse import is_reusable, remember, step_key
from helpers.study.study import Study


def run_steps(study: Study, until: int = len(STEPS), *, only_missing: bool = False, plan: Plan | None = None) -> None:
    """Run the notebooks up to `until`, passing over those whose files still stand."""
    plan = plan or check_study(study, until)
    spent = 0.0
    with locked(study.folder):
        for step in STEPS[:until]:
            if only_missing and all(study.path(name).exists() for name in step.writes):
                continue
            try:
                has_run = _run_or_reuse(study, step, plan, spent)
            except IncompleteError as error:
                if step.number == 5 and until > 5 and not isinstance(error, Interrupted):
                    _report_what_there_is(study)
                raise
            if step.number == 1 and plan.vet:
                from helpers.study.vetting import vet

                spent += vet(study, plan.vet, study.settings.max_cost)
            if step.number == 2 and has_run:
                spent += study.definer_cost()


def _run_or_reuse(study: Study, step: Step, plan: Plan, spent: float) -> bool:
    """Whether the step had to run."""
    key = step_key(study, step, plan.outside.get(step.number)) if step.writes else ""
    heading = f"Step {step.number} of {len(STEPS)}, {step.title}"
    if is_reusable(study, step, key):
        print(f"{heading}: unchanged", flush=True)
        return False
    print(heading, flush=True)
    _execute(study, step, spent)
    if step.writes:
        remember(study, step, key)
    return True


def _execute(study: Study, step: Step, spent: float) -> None:
    parameters: dict[str, Any] = {name: getattr(study.settings, name) for name in step.parameters}
    if parameters.get("max_cost") is not None:
        parameters["max_cost"] = max(0.0, parameters["max_cost"] - spent)
    executed = study.folder / "notebooks" / f"{step.notebook}.ipynb"
    execute_notebook(step.notebook, {"case": study.case.name, "outputs": study.outputs, **parameters}, executed)
    if missing := [path.name for name in step.writes if not (path := study.path(name)).exists()]:
        raise UnmaskError(f"{step.notebook}.ipynb ended without writing {missing[0]}.")


def _report_what_there_is(study: Study) -> None:
    if study.path("answers").exists():
        print(f"Step {len(STEPS)} of {len(STEPS)}, {STEPS[-1].title}, on the replies so far", flush=True)
        _execute(study, STEPS[-1], 0)
