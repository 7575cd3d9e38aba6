"""The masked K-QA study: steps 1 to 4 as in any case, then notebooks/kqa_masked.ipynb answers, judges and plots."""

from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from helpers.core.errors import InputError
from helpers.core.files import fingerprint
from helpers.core.formats import TABLES
from helpers.core.record import read_record, update_record
from helpers.core.workbench import shown_path, user_path
from helpers.datasets.kqa import Question, read_gold, scorable, study_ids
from helpers.datasets.questions import source_file
from helpers.judges.kqa.choosing import judge_spec
from helpers.judges.kqa.masked import MaskedFindings, answer_masked, judge_masked, masked_work
from helpers.study.execute import execute_notebook
from helpers.study.folder import locked
from helpers.study.kqa_session import CASE, Session, make_room
from helpers.study.launch import launch
from helpers.study.pipeline import SENDING
from helpers.study.run import run_steps
from helpers.study.study import Study

NOTEBOOK = "kqa_masked"
_ASKING = ("models", "model_options", "temperature", *SENDING)


class MaskedScoring:
    """Creating one checks the settings, and asks no model."""

    def __init__(self, study: Study, judge: str | None = None, judge_options: Any = None) -> None:
        if study.case.task != "free-text":
            raise InputError(f"{study.case.name!r} has no statements to judge by. Use the case {CASE}.")
        self.study = study
        settings = {name: getattr(study.settings, name) for name in ("preset", *_ASKING)}
        self.session = Session(study.outputs, judge_options, **settings)
        self.models = [self.session.writer(spec) for spec in study.settings.models]
        self.judge = self.session.judge(judge_spec(judge), is_alone=False)

    def answers(self, masked: pd.DataFrame, meanings: pd.DataFrame) -> pd.DataFrame:
        self.session.check()
        with locked(self.study.folder):
            return answer_masked(masked, meanings, self.models, self.session.engine)

    def score(self, answers: pd.DataFrame) -> MaskedFindings:
        judge = self.judge.judge
        with locked(self.study.folder):
            judged, verdicts = judge_masked(answers, _gold(self.study), judge, self.session.engine)
        return MaskedFindings(judged, verdicts, judge.name, self.judge.standing, self.study.case.is_sample)

    def save(self, findings: MaskedFindings) -> None:
        """Write the files and print the scores; then fail if any verdict has no reply."""
        folder = self.study.folder
        asked = [findings.judged[["model", "asked", "result"]], findings.verdicts["statement"]]
        key = fingerprint([table.to_numpy().tolist() for table in asked], self.judge.key)
        with locked(folder):
            staying = [self.study.path(name) for name in TABLES] + [source_file(self.study.case.data)]
            make_room(folder, key, ["answers.csv"], [path for path in staying if path.parent == folder])
            page = findings.write(folder)
            judge = {"name": findings.judge, "method": self.judge.judge.method(), "agreement": findings.standing}
            update_record(folder, judge=judge, models=self.session.models())
        print(f"\n{findings.summary()}\n\nPlot: {shown_path(folder / 'scores.png')}\nReport: {shown_path(page)}")
        self.session.require_judged(findings.verdicts)

    def price(self) -> str:
        """Makes the real prompts in a scratch folder, with the embedded definer's meanings."""
        with TemporaryDirectory(prefix="unmask-dry-run-") as outputs:
            scratch = Study(self.study.case.name, outputs, asdict(self.study.settings) | {"definer": "embedded"})
            run_steps(scratch, 4)
            masked, gold = scratch.read("masked"), _gold(scratch)
            work = masked_work(masked, scratch.read("meanings"), self.models)
        questions = [gold[name] for name in masked["question_id"]] * len(self.models)
        # Numbered, or the stand-ins of one question would count as repeats.
        work += self.judge.work({n: (each, f"{n}. {each.reference or each.text}") for n, each in enumerate(questions)})
        return (
            f"Answering and judging:\n{self.session.estimate(work)}\nThe judge is priced on the gold set's own "
            "answers; longer ones cost more.\nThis was a dry run: no model was asked."
        )


def launch_masked(*, outputs: str, dry_run: bool, judge: str | None, judge_options: Any, **given: Any) -> None:
    """`given` are a masking study's settings."""
    scoring = MaskedScoring(Study(CASE, outputs, given), judge, judge_options)
    if dry_run:
        if scoring.study.settings.definer != "embedded":
            launch(CASE, outputs, until=2, dry_run=True, **given)
        print(scoring.price())
        return
    scoring.session.check()
    defined_before = _defined(user_path(outputs) / CASE)
    study = launch(CASE, outputs, until=4, **given)
    parameters = {name: getattr(study.settings, name) for name in _ASKING}
    if parameters["max_cost"] is not None and _defined(study.folder) != defined_before:
        parameters["max_cost"] = max(0.0, parameters["max_cost"] - study.definer_cost())
    parameters |= {"case": study.case.name, "outputs": outputs, "judge": judge, "judge_options": judge_options}
    print("Answering and judging", flush=True)
    with locked(study.folder):
        execute_notebook(NOTEBOOK, parameters, study.folder / "notebooks" / f"{NOTEBOOK}.ipynb")


def _defined(folder: Path) -> str | None:
    """Changes when step 2 runs again."""
    return read_record(folder).get("steps", {}).get("2")


def _gold(study: Study) -> dict[str, Question]:
    """Each question's statements, by its id in the study."""
    path = source_file(study.case.data)
    questions = scorable(read_gold(path), path)
    gold = dict(zip(study_ids(questions), questions, strict=True))
    for row in study.read("questions").itertuples():
        if row.question_id not in gold or gold[row.question_id].text != row.question:
            raise InputError(f"{path} has changed since its questions were masked. Run `unmask {CASE}` again.")
    return gold
