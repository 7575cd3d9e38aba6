"""`--dry-run`: what a study would send and cost."""

import io
import shutil
from contextlib import redirect_stdout
from dataclasses import asdict, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from helpers.core.record import RECORD_FILE
from helpers.engine import describe_estimate
from helpers.steps.decode import Decoding
from helpers.steps.define import list_words
from helpers.steps.definers.asked import ModelDefiner
from helpers.study.pipeline import STEPS
from helpers.study.preflight import Plan
from helpers.study.reuse import is_reusable, step_key
from helpers.study.run import run_steps
from helpers.study.sources import defining_model
from helpers.study.study import Study


def price_study(study: Study, plan: Plan, until: int) -> str:
    """Makes the real prompts in a scratch folder, so that no result is moved, and asks no model."""
    engine, parts = study.engine(), []
    with TemporaryDirectory(prefix="unmask-dry-run-") as outputs:
        scratch = _copy(study, Path(outputs))
        _run_quietly(scratch, 1, plan)
        if plan.vet:
            from helpers.study.vetting import price_vetting

            parts.append(price_vetting(study, plan.vet, plan.questions))
        definer = defining_model(study) if until >= 2 else None
        if definer and not is_reusable(scratch, STEPS[1], step_key(scratch, STEPS[1], plan.outside[2])):
            questions = scratch.read("questions")
            batches = ModelDefiner(definer, engine).batches(list_words(scratch.read("tokens")), questions)
            parts += [
                f"Defining, first round:\n{describe_estimate(engine.estimate((definer, r) for _, r in batches))}",
                "Words that the definer skips are asked for again. Its meanings are not written yet, so the embedded "
                "definer's stand in for them below.",
            ]
            scratch = Study(study.case.name, outputs, asdict(study.settings) | {"definer": "embedded"})
        if until >= 5:
            _run_quietly(scratch, 4, plan)
            masked, meanings, questions = map(scratch.read, ("masked", "meanings", "questions"))
            decoding = Decoding(masked, meanings, questions, study.decoders(), study.case.task)
            parts.append(f"Decoding:\n{describe_estimate(engine.estimate(decoding.requests()))}")
    parts += [f"Before the real run: {message}" for message in sorted(study.missing_keys or ())]
    return "\n\n".join([*parts, "This was a dry run: no model was asked, and the case's folder is as it was."])


def _run_quietly(scratch: Study, until: int, plan: Plan) -> None:
    """Progress bars still show, but not the paths of files that are about to vanish."""
    with redirect_stdout(io.StringIO()):
        run_steps(scratch, until, plan=replace(plan, vet=None))


def _copy(study: Study, outputs: Path) -> Study:
    scratch = Study(study.case.name, outputs, asdict(study.settings))
    scratch.folder.mkdir()
    made = [study.path(name) for step in STEPS[:4] for name in step.writes]
    for path in filter(Path.exists, [*made, study.folder / RECORD_FILE]):
        shutil.copy(path, scratch.folder)
    return scratch
