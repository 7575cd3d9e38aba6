"""Against a matched set: does a model's masked curve lie higher on the audited questions than they are easier?"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.stats import norm
from scipy.stats import t as student

from helpers.analysis.baselines import PREFIX
from helpers.analysis.intervals import Estimate, independent_difference, mean_interval
from helpers.audit.finding import FEWEST_QUESTIONS, LEVEL, POWER, Finding, too_many_invalid

TEST = "matched set"
MOST_UNLIKE = 0.15  # Between sets that differ by more, no correction is trusted.
UNPROVEN = "The matched set gives figures and no verdict, since its rule has not held on planted and clean models."
NEEDS_SET = (
    "No test for multiple choice gives a verdict. To measure the model's lead over like questions that it can't have "
    "seen, add --reference CASE or a file."
)
NEEDS_MODEL = (
    "Nothing shows that the two sets are equally hard. Add --reference-model SPEC: another model that can't have seen "
    "either set, and whose replies are readable and clearly better than guesses."
)


@dataclass(frozen=True)
class Scores:
    """A row for each question of both sets. Scores have a column for each model, and are NaN without an answer."""

    questions: pd.DataFrame  # is_audited, cluster, and the chance of a guess
    level: pd.DataFrame  # the mean over the rates
    unmasked: pd.DataFrame

    @classmethod
    def of(cls, answers: pd.DataFrame, questions: pd.DataFrame) -> "Scores":
        """`questions` has the columns of questions.csv, and `is_audited`."""
        about = questions.set_index("question_id")
        about = about[["is_audited", "cluster"]].assign(chance=[1 / len(o) if o else 0 for o in about["options"]])
        right = answers["correct"].astype(float).where(answers["outcome"] == "answered")
        by_rate = right.groupby([answers[name] for name in ("question_id", "model", "rate")]).mean().unstack("rate")
        level, unmasked = by_rate.mean(axis=1, skipna=False), by_rate[0]
        return cls(about, *(scores.unstack("model").reindex(about.index) for scores in (level, unmasked)))

    def gap(self, scores: pd.Series) -> Estimate:
        """The mean on the audited set, less the mean on the reference set."""
        is_audited, values, clusters = (
            self.questions["is_audited"].to_numpy(),
            scores.to_numpy(),
            self.questions["cluster"].to_numpy(),
        )
        return independent_difference(
            *(mean_interval(values[side], clusters[side], bounds=None) for side in (is_audited, ~is_audited))
        )

    def fault(self, model: str) -> str:
        is_valid, is_audited = self.level[model].notna(), self.questions["is_audited"]
        return too_many_invalid(is_valid[is_audited], "the audited questions") or too_many_invalid(
            is_valid[~is_audited], "the reference set"
        )

    def is_informed(self, model: str) -> bool:
        """A model that guesses finds any two sets alike."""
        above_chance = mean_interval(
            self.level[model] - self.questions["chance"], self.questions["cluster"], bounds=None
        )
        return not self.fault(model) and above_chance.value > 0.05 and above_chance.low > 0


def matched_set_test(model: str, scores: Scores, reference_models: Sequence[str], tests: int = 1) -> Finding:
    """The model's gap must exceed nothing, the reference models' gap, and that of any baseline that sees one."""
    finding = Finding(model=model, test=TEST, questions=int(scores.questions["is_audited"].sum()))
    fewest = int(scores.questions.groupby("is_audited")["cluster"].nunique().min())
    if fewest < FEWEST_QUESTIONS:
        needed = f"It takes {FEWEST_QUESTIONS} or more questions on different passages in each set"
        return replace(finding, detail=f"{needed}, and one has {fewest}.")
    if fault := scores.fault(model):
        return replace(finding, detail=fault)
    level = scores.level[model]
    own = scores.gap(level)
    seen = f"Its curve lies {_points(own.value)} on the audited questions than on the reference set"
    informed = [
        name for name in reference_models if name != model and not name.startswith(PREFIX) and scores.is_informed(name)
    ]
    if not informed:
        return replace(finding, detail=f"{seen}. {NEEDS_MODEL}")
    expected = scores.level[informed].mean(axis=1)
    easier = scores.gap(expected).value
    seen += f", and the reference models' {_points(easier)}."
    if abs(easier) > MOST_UNLIKE:
        return replace(finding, detail=f"{seen} The sets are too unlike: it takes a closer reference set.")

    # Each is a gap that the model must exceed, and the standard error of the comparison.
    # A model may feel a difference between the sets twice as much as the reference models do.
    hurdles = [(own.value, 0.0, own.se)]
    beyond = scores.gap(level - expected)
    hurdles.append((beyond.value, max(easier, 0), beyond.se))
    for rule in (name for name in scores.level if name.startswith(PREFIX)):
        if scores.gap(scores.level[rule]).low > 0:
            beyond = scores.gap(level - scores.level[rule])
            hurdles.append((beyond.value, 0.0, beyond.se))
    gaps, margins, errors = np.array(hurdles).T
    errors = np.maximum(errors, 1 / fewest)  # Scores that all agree still leave a doubt.
    needed_errors = norm.isf(LEVEL / tests) + norm.ppf(POWER)
    stake = scores.gap(scores.unmasked[model] - scores.unmasked[informed].mean(axis=1))
    return replace(
        finding,
        effect=stake.value,
        low=min(stake.low, stake.value - 3 / fewest),
        high=max(stake.high, stake.value + 3 / fewest),
        p=float(student.sf((gaps - margins) / errors, fewest - 1).max()),
        detectable=min(1.0, float((needed_errors * errors + margins + gaps[1] - gaps).max())),
        detail=seen,
    )


def withheld(finding: Finding) -> Finding:
    """Its figures alone. docs/audit.md gives the errors that keep this test from a verdict."""
    return replace(finding, p=np.nan, detectable=np.nan, detail=f"{finding.detail} {UNPROVEN}")


def _points(gap: float) -> str:
    return f"{abs(gap) * 100:.1f} points {'higher' if gap >= 0 else 'lower'}"
