"""Seen-text against a reference set: does a model prefer the published text more often on the audited items?"""

from collections.abc import Sequence
from dataclasses import replace
from math import nan

import numpy as np
import pandas as pd
from scipy.stats import fisher_exact, norm

from unmask.audit.seen_text import CHANCE_SHARE, DECOY, PUBLISHED, seen_text_test
from unmask.audit.verdicts import FEWEST_QUESTIONS, LEVEL, MOST_INVALID, POWER, Finding
from unmask.stats.intervals import mean_interval

_LEAST_KEENNESS = 0.1
_UNEQUAL_FIT = (
    "Its lead on the audited set is clear of zero, or of the reference models' lead, but is not clearly above both. "
    "That may come of memory, or of details that fit better in one set. It takes more questions (--questions), or a "
    "closer reference set."
)
_BOTH_SEEN = (
    "It prefers the published text more often than chance is allowed to, and the reference set does not clearly "
    "differ. It may have seen both sets. It takes a reference set that it can't have seen."
)
_TOO_FEW = f"The reference is not used: it takes {FEWEST_QUESTIONS} items with a decoy in each set, nearly all weighed."


def matched_text_test(model: str, marked: pd.DataFrame, reference_models: Sequence[str]) -> Finding:
    """The reference set takes the place of the fixed allowance, if it can. `marked` has every model's rows."""
    own = marked[marked["model"] == model]
    alone = seen_text_test(model, own[own["is_audited"]])
    others = _preferences(marked[marked["model"].isin(reference_models)])
    items = _preferences(own).join(others["prefers"].rename("others_prefer"), how="inner")
    audited, reference = items[items["is_audited"]], items[~items["is_audited"]]
    if min(len(audited), len(reference)) < FEWEST_QUESTIONS or len(items) < (1 - MOST_INVALID) * len(own):
        return replace(alone, measured=alone.measured and f"{alone.measured} {_TOO_FEW}")

    compared = _compare(alone, audited, reference)
    if alone.p <= LEVEL:
        compared = replace(compared, gap=compared.gap or _BOTH_SEEN)
    if weakness := _describe_weak_reference_models(reference):
        return replace(
            compared,
            p=max(compared.p, alone.p),
            detectable=float(np.max([compared.detectable, alone.detectable])),  # missing if either is
            measured=f"{compared.measured} {weakness}, so an alarm must also pass the fixed allowance of "
            f"{CHANCE_SHARE[own['kind'].iloc[0]]:.0%}.",
        )
    return compared


def _compare(alone: Finding, audited: pd.DataFrame, reference: pd.DataFrame) -> Finding:
    shares = {
        "Audited set": audited["prefers"].mean(),
        "Reference set": reference["prefers"].mean(),
        "Reference models, audited set": audited["others_prefer"].mean(),
        "Reference models, reference set": reference["others_prefer"].mean(),
    }
    on_audited, on_reference, others_on_audited, others_on_reference = shares.values()
    lead, others_lead = on_audited - on_reference, others_on_audited - others_on_reference
    counts = [[int(side["prefers"].sum()), int((1 - side["prefers"]).sum())] for side in (audited, reference)]
    p_of_lead = float(fisher_exact(counts, alternative="greater").pvalue)

    # Details may fit better in one set. Models that have seen neither feel that too, but perhaps less keenly.
    explained = others_lead / _keenness(reference) if others_lead > 0 else others_lead
    error = _error_of_difference(*(side["prefers"] - side["others_prefer"] for side in (audited, reference)))
    p_beyond = float(norm.sf((lead - explained) / error))

    larger_error = max(error, _error_of_difference(audited["prefers"], reference["prefers"]))
    least_lead = (norm.isf(LEVEL) + norm.ppf(POWER)) * larger_error + abs(explained)
    room = 1 - on_reference  # the lead of a model that knows every item by heart
    sets_differ = min(p_of_lead, p_beyond, fisher_exact(counts).pvalue) <= LEVEL
    return replace(
        alone,
        p=max(p_of_lead, p_beyond),
        detectable=least_lead / room if least_lead < room else nan,
        deciding={name: 100 * share for name, share in shares.items()},
        measured=f"It prefers the published text to a decoy on {counts[0][0]:,} of {len(audited):,} audited items "
        f"({on_audited:.0%}), and on {counts[1][0]:,} of {len(reference):,} in the reference set ({on_reference:.0%}). "
        f"The reference models do on {others_on_audited:.0%} and {others_on_reference:.0%}.",
        gap=_UNEQUAL_FIT if sets_differ else "",
    )


def _keenness(reference: pd.DataFrame) -> float:
    """The least share of a better fit that the reference models feel: their correlation with the model."""
    choices = reference[["prefers", "others_prefer"]]
    return float(max(choices.corr().fillna(0).to_numpy()[0, 1], _LEAST_KEENNESS))


def _describe_weak_reference_models(reference: pd.DataFrame) -> str:
    """They must feel which details fit, as the model does. The reference set shows that, with no memory in the way."""
    agreement = pd.crosstab(reference["prefers"], reference["others_prefer"] > 0.5)
    if agreement.shape != (2, 2) or fisher_exact(agreement, alternative="greater").pvalue > LEVEL:
        return "They do not clearly agree with the model on which details fit"
    if mean_interval(reference["prefers"] - reference["others_prefer"], bounds=None).low > 0:
        return "On the reference set the model clearly outdoes them"
    return ""


def _preferences(marked: pd.DataFrame) -> pd.DataFrame:
    """For each item that was weighed: the share of these models that `prefers` the published text."""
    weighed = marked[marked["nearer"].isin([PUBLISHED, DECOY])]
    by_item = weighed.assign(prefers=weighed["nearer"] == PUBLISHED).groupby("question_id")
    return by_item.agg({"prefers": "mean", "is_audited": "first"})


def _error_of_difference(audited: pd.Series, reference: pd.Series) -> float:
    """Items that all agree still leave an error: three in n may differ unseen."""
    error = (audited.var() / len(audited) + reference.var() / len(reference)) ** 0.5
    return float(max(error, 3 / (len(audited) + len(reference))))
