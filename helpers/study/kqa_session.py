"""What K-QA's three commands share: checked request settings, one engine, and their models and judges."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from helpers.core.errors import IncompleteError
from helpers.core.record import read_record, update_record
from helpers.core.workbench import shown_path, user_path
from helpers.engine import describe_estimate
from helpers.judges.kqa.answering import require_writer
from helpers.judges.kqa.choosing import load_judge
from helpers.judges.kqa.findings import count_failed
from helpers.judges.kqa.scores import Answers, list_checks
from helpers.judges.kqa.standing import Standing, judge_key, read_standing
from helpers.judges.kqa.verdicts import Judge
from helpers.models import Model, Request, load_model
from helpers.study.folder import set_aside
from helpers.study.settings import resolve

CASE = "kqa-masked"


@dataclass(frozen=True)
class ReadyJudge:
    judge: Judge
    key: str
    standing: Standing | None

    def work(self, answers: Answers) -> list[tuple[Model, Request]]:
        checks = [check for *_, check in list_checks(answers)]
        return [(self.judge.model, request) for request in self.judge.requests(checks)]


class Session:
    """`settings` have the names, and get the checks, of a masking study's."""

    def __init__(self, outputs: str | Path = "outputs", judge_options: Any = None, **settings: Any) -> None:
        self.outputs = user_path(str(outputs))
        self.settings = resolve(CASE, settings)[1]
        self.engine = self.settings.open_engine(self.outputs)
        self._judge_options = resolve(CASE, {"model_options": judge_options})[1].model_options
        self._models: list[Model] = []

    def writer(self, spec: str) -> Model:
        defaults = {"temperature": "default"} if self.settings.preset == "paper" else {}
        self._models.append(require_writer(load_model(spec, self.settings.options, defaults=defaults)))
        return self._models[-1]

    def judge(self, spec: str, *, is_alone: bool) -> ReadyJudge:
        """The model options go to the judge only if no model answers."""
        judge = load_judge(spec, (self.settings.options if is_alone else {}) | self._judge_options)
        self._models.append(judge.model)
        key = judge_key(judge, self.engine)
        standings = filter(None, [read_standing(self.outputs, key), judge.shipped_standing()])
        return ReadyJudge(judge, key, max(standings, key=lambda standing: standing["pairs"], default=None))

    def check(self) -> None:
        """Every model, the judge too, before any of them is paid."""
        for model in self._models:
            self.engine.check(model)

    def estimate(self, work: Iterable[tuple[Model, Request]]) -> str:
        return describe_estimate(self.engine.estimate(work))

    def models(self) -> dict[str, Any]:
        """What run.json says of each."""
        usage = self.engine.usage()
        return {
            model.spec: {"identity": self.engine.identity(model), "usage": usage.get(model.spec, {})}
            for model in self._models
        }

    def require_judged(self, *verdicts: pd.DataFrame) -> None:
        table = pd.concat(verdicts)
        if failed := count_failed(table):
            cause = self.engine.stopped or table["reason"][table["outcome"] == "failed"].mode().iloc[0]
            raise IncompleteError(f"Incomplete: {failed:,} of {len(table):,} verdicts have no reply. {cause}")


def make_room(folder: Path, key: str, results: Sequence[str], staying: Sequence[Path] = ()) -> None:
    """If `folder` has any of these `results`, and they came of anything but `key`, move them all to previous/."""
    earlier = [path for name in results if (path := folder / name).exists() and path not in staying]
    if earlier and read_record(folder).get("kqa_key") != key:
        kept = set_aside(folder, list(staying))
        print(f"Earlier results that no longer fit are kept in {shown_path(kept)}")
    update_record(folder, kqa_key=key)
