"""Against a matched set: does a model's masked curve lie higher on the audited questions than they are easier?"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import nan
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import chi2_contingency, norm
from scipy.stats import t as student

from unmask.audit.verdicts import FEWEST_QUESTIONS, LEVEL, POWER, Finding, is_clear_of_zero, too_many_invalid
from unmask.stats.baselines import PREFIX
from unmask.stats.intervals import Estimate, independent_difference, mean_interval, paired_difference

TEST = "matched set"
# Between sets that differ by more, no correction is trusted.
MOST_UNLIKE = 0.15  # in the reference models' level
MOST_TELLING = 0.5  # R², of which set a question is in, from the signs of its ease
UNLIKE_KEYS = 0.001  # p, of the keys being spread alike over the places
# Counts of characters. A model may have a knack for a form of question that no reference model shares.
SURFACE = ["length", "question_length", "options_length", "digits_in_options"]
NEEDS_SET = (
    "To test what memory adds to a score on multiple choice, name like questions that the model can't have seen as "
    "the reference (--reference)."
)
NEEDS_MODEL = (
    "Nothing shows that the two sets are equally hard. Add to reference_models (--reference-model) another model that "
    "can't have seen either set, and whose replies are readable and clearly better than guesses."
)
_WEAK_REFERENCE = (
    "It clearly beats each reference model on the reference set, so they can't say how hard the questions are for it. "
    "It takes a reference model (--reference-model) that is as strong as it is."
)
_GAP = (
    "Its gap between the sets, unmasked or over all the rates, is clear of zero. That may come of memory, or of sets "
    "that are unequally hard. It takes a closer reference set, or more questions."
)


@dataclass(frozen=True)
class Scores:
    """A row for each question of both sets. Scores have a column for each model, and are NaN without an answer."""

    questions: pd.DataFrame  # is_audited, cluster, the chance of a guess, SURFACE, and the key's place
    level: pd.DataFrame  # the mean over the rates
    unmasked: pd.DataFrame

    @classmethod
    def of(cls, answers: pd.DataFrame, questions: pd.DataFrame) -> "Scores":
        """`questions` has the columns of questions.csv, and `is_audited`."""
        about = questions.set_index("question_id")
        options = about["options"].map("".join)
        about = about[["is_audited", "cluster"]].assign(
            chance=[1 / count if count else 0 for count in about["options"].map(len)],
            length=(about["context"] + about["question"]).str.len(),
            question_length=about["question"].str.len(),
            options_length=options.str.len(),
            digits_in_options=options.str.count(r"\d"),
            key=about["gold"].fillna(0),
        )
        right = answers["correct"].astype(float).where(answers["outcome"] == "answered")
        by_rate = right.groupby([answers[name] for name in ("question_id", "model", "rate")]).mean().unstack("rate")
        level, unmasked = by_rate.mean(axis=1, skipna=False), by_rate[0]
        return cls(about, *(scores.unstack("model").reindex(about.index) for scores in (level, unmasked)))

    def gap(self, scores: pd.Series) -> float:
        """The mean on the audited set, less the mean on the reference set."""
        values, is_audited = scores.to_numpy(float), self.questions["is_audited"].to_numpy()
        return float(np.nanmean(values[is_audited]) - np.nanmean(values[~is_audited]))

    def in_each_set(self, scores: pd.Series) -> tuple[Estimate, Estimate]:
        """The mean on the audited set and on the reference set, where no answer counts as a wrong one."""
        is_audited, clusters = self.questions["is_audited"], self.questions["cluster"]
        audited, reference = (
            mean_interval(scores[rows].fillna(0), clusters[rows]) for rows in (is_audited, ~is_audited)
        )
        return audited, reference

    def has_clear_gap(self, model: str) -> bool:
        """Between the model's scores on the two sets, unmasked or over all the rates."""
        gaps = (independent_difference(*self.in_each_set(table[model])) for table in (self.unmasked, self.level))
        return any(map(is_clear_of_zero, gaps))

    def clearly_beats(self, model: str, other: str) -> bool:
        """On the reference set, where neither has memory to help it."""
        rows = ~self.questions["is_audited"]
        leads = (
            paired_difference(table[model][rows], table[other][rows], self.questions["cluster"][rows])
            for table in (self.unmasked, self.level)
        )
        return any(lead.low > 0 for lead in leads)

    def describe_invalid(self, model: str) -> str:
        """The reason to give no verdict, if too many of the model's replies are invalid."""
        is_valid, is_audited = self.level[model].notna(), self.questions["is_audited"]
        on_audited = too_many_invalid(is_valid[is_audited], "the audited questions")
        return on_audited or too_many_invalid(is_valid[~is_audited], "the reference set")

    def is_informed(self, model: str) -> bool:
        """A model that guesses finds any two sets alike."""
        above_chance = mean_interval(
            self.level[model] - self.questions["chance"], self.questions["cluster"], bounds=None
        )
        return not self.describe_invalid(model) and above_chance.value > 0.05 and above_chance.low > 0


class _Lead(NamedTuple):
    """How much better a model does on the audited questions than on equally easy ones of the reference set."""

    value: float
    error: float
    allowance: float  # how much more of the gap the signs of ease might explain, if they had no noise


def matched_set_test(model: str, scores: Scores, reference_models: Sequence[str], tests: int = 1) -> Finding:
    """`tests` is how many the model takes in all, which sets what could have been found."""
    audited, reference = scores.in_each_set(scores.unmasked[model])
    finding = Finding(
        model=model,
        test=TEST,
        questions=int(scores.questions["is_audited"].sum()),
        score=audited.value,
        control_score=reference.value,
        measured=f"It scores {audited.value:.1%} on the audited set and {reference.value:.1%} on the reference set.",
        gap=_GAP if scores.has_clear_gap(model) else "",
    )
    passages = scores.questions.groupby("is_audited")["cluster"].nunique()
    if passages.min() < FEWEST_QUESTIONS:
        smaller = "audited" if passages.idxmin() else "reference"
        needed = f"It takes {FEWEST_QUESTIONS} or more questions on different passages in each set"
        return replace(finding, needed=f"{needed}, and the {smaller} set has {passages.min()}.")
    if scores.describe_invalid(model):
        return replace(finding, needed=scores.describe_invalid(model))
    informed = [
        name for name in reference_models if name != model and not name.startswith(PREFIX) and scores.is_informed(name)
    ]
    if not informed:
        return replace(finding, needed=NEEDS_MODEL)

    easier = scores.gap(scores.level[informed].mean(axis=1))
    ease = _signs_of_ease(model, scores, informed)
    unlike = _describe_unlike_sets(scores, ease, easier)
    if unlike:
        return replace(finding, needed=f"The reference models score {_points(easier)} on the audited set. {unlike}")
    tested = _test_leads(finding, scores, ease, freedom=int(passages.min()) - 1, tests=tests)
    if all(scores.clearly_beats(model, name) for name in informed):
        # Questions that only the stronger model solves may be commoner in one set, and that would look like memory.
        return replace(finding, p=tested.p, needed=_WEAK_REFERENCE)
    return tested


def _describe_unlike_sets(scores: Scores, ease: pd.DataFrame, easier: float) -> str:
    """The reason to trust no correction for the difference between the sets, or nothing."""
    is_audited = scores.questions["is_audited"][ease.index].to_numpy(float)
    are_told_apart = _unexplained(is_audited, ease).var() < (1 - MOST_TELLING) * is_audited.var()
    if abs(easier) > MOST_UNLIKE or are_told_apart:
        return "The sets are too unlike: it takes a closer reference set."
    places = scores.questions.value_counts(["is_audited", "key"]).unstack(fill_value=0)
    if chi2_contingency(places).pvalue < UNLIKE_KEYS:
        return "It takes a reference set whose keys lie in the same places as often, since models favour some places."
    return ""


def _test_leads(finding: Finding, scores: Scores, ease: pd.DataFrame, *, freedom: int, tests: int) -> Finding:
    """Memory may show most at rate 0, or under the masks if rate 0 leaves it no room. Each gets half of the level."""
    unmasked = _lead(scores.unmasked[finding.model][ease.index], ease, scores)
    level = _lead(scores.level[finding.model][ease.index], ease, scores)
    t = max((lead.value - lead.allowance) / lead.error for lead in (unmasked, level))
    margin = student.isf(0.025, freedom) * unmasked.error
    low = max(-1.0, unmasked.value - margin - unmasked.allowance)
    high = min(1.0, unmasked.value + margin)
    detectable = (student.isf(LEVEL / tests / 2, freedom) + norm.ppf(POWER)) * unmasked.error + unmasked.allowance
    room = min(1.0, 1 - finding.score + max(0.0, unmasked.value))  # the most that memory could add to the score
    leads = (
        f"On equally easy questions it scores {_points(unmasked.value)} on the audited set when unmasked, and "
        f"{_points(level.value)} over all the rates."
    )
    return replace(
        finding,
        effect=unmasked.value,
        low=low,
        high=high,
        p=min(1.0, 2 * float(student.sf(t, freedom))),
        detectable=detectable if detectable < room else nan,
        deciding={"Unmasked": 100 * unmasked.value, "Over all the rates": 100 * level.value},
        measured=f"{leads} {finding.measured}",
        gap=_GAP if low > 0 or high < 0 else finding.gap,
    )


def _signs_of_ease(model: str, scores: Scores, informed: list[str]) -> pd.DataFrame:
    """What can make a question easy without memory, for those that the model and a reference model answered."""
    rules = [name for name in scores.level if name.startswith(PREFIX) and name != model]
    signs = [np.log1p(scores.questions[SURFACE])]
    for table in (scores.unmasked, scores.level):
        signs += [table[informed].mean(axis=1), table[rules].fillna(0)]
    return pd.concat(signs, axis=1).assign(constant=1.0)[scores.level[model].notna()].dropna()


def _unexplained(values: np.ndarray, ease: pd.DataFrame) -> np.ndarray:
    signs = ease.to_numpy(float)
    return np.asarray(values - signs @ np.linalg.lstsq(signs, values, rcond=None)[0])


def _lead(own: pd.Series, ease: pd.DataFrame, scores: Scores) -> _Lead:
    """The set's coefficient in a regression on it and the signs of ease, with an error clustered by passage."""
    about = scores.questions.loc[ease.index]
    side = _unexplained(about["is_audited"].to_numpy(float), ease)
    rest = _unexplained(own.to_numpy(float), ease)
    value = side @ rest / (side @ side)
    misses = rest - value * side
    spread = (own - own.groupby(about["is_audited"]).transform("mean")).to_numpy()
    fit = 1 - misses @ misses / max(spread @ spread, 1e-9)  # R² within the sets
    # Noise in the signs flattens a slope, at most by the factor R².
    allowance = max(0.0, scores.gap(own) - value) * (1 / max(fit, 0.1) - 1)
    by_passage = np.bincount(pd.factorize(about["cluster"])[0], side * misses) / (side @ side)
    error = np.sqrt(by_passage @ by_passage * len(by_passage) / max(1, len(by_passage) - ease.shape[1] - 1))
    # Scores that all agree still leave an error: three in n may differ unseen.
    return _Lead(float(value), max(float(error), 3 / len(by_passage)), float(allowance))


def _points(gap: float) -> str:
    return f"{abs(gap) * 100:.1f} points {'higher' if gap >= 0 else 'lower'}"
