"""`--vet SPEC`: the MCQ judge rates a study's questions, so that the report can leave the flagged ones out."""

from helpers.core.errors import InputError
from helpers.core.tables import write_table
from helpers.core.workbench import shown_path
from helpers.judges.mcq.flagged import FLAGGED_PAGE, describe_flags, flag_table
from helpers.judges.mcq.material import Material
from helpers.judges.mcq.questions import from_table
from helpers.judges.mcq.run import McqRun
from helpers.judges.mcq.settings import McqSettings
from helpers.runs.previous import replacing
from helpers.steps.pipeline import SENDING, Step
from helpers.study.job import StudyJob
from helpers.study.study import VETTING_FILE, Study


class VettedStudy(StudyJob):
    def __init__(self, study: Study) -> None:
        if study.case.task != "choice":
            raise InputError(f"--vet rates multiple-choice questions, and those of {study.case.name} have no options.")
        super().__init__(study)
        # Like the definer, the judge takes its settings from models.toml, not from the decoders' flags.
        self._settings = McqSettings(
            model=str(study.settings.vet),
            # Outside the case's folder, whose files move to previous/ whenever the masks change.
            output=str(study.outputs / "mcq-vetting" / study.case.name),
            **{name: getattr(study.settings, name) for name in ("outputs", "dry_run", *SENDING)},
        )
        self._planned = McqRun(self._settings, Material(from_table(self.questions), {}, study.case.name))
        self._planned.check()
        self.run.missing_keys |= self._planned.run.missing_keys

    def price(self) -> str:
        return f"Vetting:\n{self._planned.price()}\n\n{super().price()}".strip()

    def after(self, step: Step) -> None:
        """An incomplete vetting raises, and leaves vetting.csv as it was."""
        if step.number != 1:
            return
        vetting = McqRun(self._settings, Material(from_table(self.study.read("questions")), {}, self.study.case.name))
        ratings, judge = vetting.rate(), vetting.judge.name
        vetting.save(ratings)
        with replacing(self.study.folder, [VETTING_FILE]) as drafts:
            write_table(flag_table(ratings).assign(judge=judge), drafts / VETTING_FILE)
        print(f"Vetted by {judge}: {describe_flags(ratings)} See {shown_path(vetting.folder / FLAGGED_PAGE)}")
