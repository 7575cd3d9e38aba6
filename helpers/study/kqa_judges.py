"""Measuring judges against K-QA's physicians. notebooks/kqa_judges.ipynb runs these stages in turn."""

from dataclasses import replace
from typing import Any

from helpers.core.errors import InputError
from helpers.core.files import fingerprint
from helpers.core.record import update_record
from helpers.core.workbench import shown_path, user_path
from helpers.datasets.kqa_physicians import physician_pairs
from helpers.judges.kqa.agreement_report import AgreementReport
from helpers.judges.kqa.choosing import judge_spec
from helpers.judges.kqa.embedded import EMBEDDED, EmbeddedJudge
from helpers.judges.kqa.physicians import Measurement, pair_checks, pair_labels
from helpers.judges.kqa.standing import judge_key, save_standing
from helpers.judges.kqa.tuning import TUNING_FILE, write_tuning
from helpers.judges.kqa.verdicts import Verdict
from helpers.models import Reply
from helpers.study.folder import locked
from helpers.study.kqa_session import ReadyJudge, Session, make_room


class Measuring:
    """Creating one reads the pairs and checks every setting, and asks no model."""

    def __init__(
        self, *, judges: Any = None, questions: int | str | None = None, tune: bool = False, **settings: Any
    ) -> None:
        self.session = Session(
            models=judges or judge_spec(None), questions="all" if questions is None else questions, **settings
        )
        specs, wanted = self.session.settings.models, self.session.settings.questions
        if tune is not False and (tune is not True or specs != [EMBEDDED] or wanted != "all"):
            raise InputError("--tune fits the embedded judge on all the pairs. Leave out --judge and --questions.")
        pairs = physician_pairs()
        first = pairs["question"].unique()[: None if wanted == "all" else int(wanted)]
        self.pairs = pairs[pairs["question"].isin(first)].reset_index(drop=True)
        self.judges = [self.session.judge(spec, is_alone=True) for spec in specs]
        self.folder = self.session.outputs / "kqa-judges"
        self._tunes = tune

    def price(self) -> str:
        checks = pair_checks(self.pairs)
        work = [(each.judge.model, request) for each in self.judges for request in each.judge.requests(checks)]
        return f"{self.session.estimate(work)}\nThis was a dry run: no model was asked."

    def measure(self) -> AgreementReport:
        self.session.check()
        with locked(self.folder):
            if self._tunes:
                self._tune()
            return AgreementReport(self.pairs, [self._measure(each) for each in self.judges])

    def save(self, report: AgreementReport) -> None:
        with locked(self.folder):
            key = fingerprint([each.key for each in self.judges], len(self.pairs))
            make_room(self.folder, key, ["agreement.csv"])
            page = report.write(self.folder)
            methods = {each.judge.name: each.judge.method() for each in self.judges}
            update_record(self.folder, judges=methods, models=self.session.models())
        print("\n\n".join(["", report.table().to_string(index=False), *report.lines(), f"Report: {shown_path(page)}"]))

    def _measure(self, ready: ReadyJudge) -> Measurement:
        judge, checks, engine = ready.judge, pair_checks(self.pairs), self.session.engine
        is_tuned = isinstance(judge, EmbeddedJudge)
        verdicts = (judge.held_out() if isinstance(judge, EmbeddedJudge) else judge).verdicts(checks, engine)
        self._require_complete(verdicts)
        measurement = Measurement(judge.name, self.pairs, pair_labels(verdicts), is_tuned)
        save_standing(self.session.outputs, ready.key, measurement.standing())
        return measurement

    def _tune(self) -> None:
        (ready,) = self.judges
        assert isinstance(ready.judge, EmbeddedJudge)
        judge = ready.judge.tuned_on(self.pairs, self.session.engine)
        self.judges = [replace(ready, judge=judge, key=judge_key(judge, self.session.engine))]
        write_tuning(user_path(TUNING_FILE), judge.tuning._replace(standing=self._measure(self.judges[0]).standing()))
        print(f"Wrote {TUNING_FILE}")

    def _require_complete(self, verdicts: list[Verdict]) -> None:
        """An outage is no disagreement, so nothing is measured until every request has a reply."""
        replies = [Reply("failed" if each.outcome == "failed" else "complete", reason=each.reason) for each in verdicts]
        self.session.engine.require_complete(replies)
