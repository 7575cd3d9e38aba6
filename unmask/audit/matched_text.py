"""Seen-text against a reference set: does a model prefer the published text more often on the audited items?"""

from collections.abc import Sequence
from dataclasses import replace
from math import nan

import pandas as pd
from scipy.stats import fisher_exact, norm

from unmask.audit.seen_text import PUBLISHED, TEST, seen_text_test
from unmask.audit.verdicts import FEWEST_QUESTIONS, LEVEL, MOST_INVALID, POWER, Finding

_SHARED_LEAD = (
    "It prefers the published text more often on the audited set, but not clearly more so than the reference models, "
    "so the details may simply fit better there. It takes more questions (--questions), or a closer reference set."
)
_TOO_FEW = f"The reference is not used here: it takes {FEWEST_QUESTIONS} items in each set, and nearly all weighed."


def matched_text_test(model: str, marked: pd.DataFrame, reference_models: Sequence[str]) -> Finding:
    """The reference set takes the place of the fixed allowance. `marked` has every model's rows of both sets."""
    own = marked[marked["model"] == model]
    items = _preferences(own).join(
        _preferences(marked[marked["model"].isin(reference_models)])["prefers"].rename("others_prefer"), how="inner"
    )
    audited, reference = items[items["is_audited"]], items[~items["is_audited"]]
    if min(len(audited), len(reference)) < FEWEST_QUESTIONS or len(items) < (1 - MOST_INVALID) * len(own):
        alone = seen_text_test(model, own[own["is_audited"]])
        return replace(alone, measured=alone.measured and f"{alone.measured} {_TOO_FEW}")

    counts = [[int(side["prefers"].sum()), int((1 - side["prefers"]).sum())] for side in (audited, reference)]
    p_of_lead = float(fisher_exact(counts, alternative="greater").pvalue)
    # Details may fit better in one set. A model that has seen neither feels that too, so the lead must outdo its lead.
    beyond = [side["prefers"] - side["others_prefer"] for side in (audited, reference)]
    error = _error_of_difference(*beyond)
    p_beyond = float(norm.sf((beyond[0].mean() - beyond[1].mean()) / error))

    shares = {
        "Audited set": audited["prefers"].mean(),
        "Reference set": reference["prefers"].mean(),
        "Reference models, audited set": audited["others_prefer"].mean(),
        "Reference models, reference set": reference["others_prefer"].mean(),
    }
    on_audited, on_reference, others_on_audited, others_on_reference = shares.values()
    larger_error = max(error, _error_of_difference(audited["prefers"], reference["prefers"]))
    least_lead = (norm.isf(LEVEL) + norm.ppf(POWER)) * larger_error + max(0, others_on_audited - others_on_reference)
    room = 1 - on_reference  # the lead of a model that knows every item by heart
    return Finding(
        model=model,
        test=TEST,
        questions=len(audited),
        p=max(p_of_lead, p_beyond),
        detectable=least_lead / room if least_lead < room else nan,
        deciding={name: 100 * share for name, share in shares.items()},
        measured=f"It prefers the published text to a decoy on {counts[0][0]:,} of {len(audited):,} audited items "
        f"({on_audited:.0%}), and on {counts[1][0]:,} of {len(reference):,} in the reference set ({on_reference:.0%}). "
        f"The reference models do on {others_on_audited:.0%} and {others_on_reference:.0%}.",
        gap=_SHARED_LEAD if p_of_lead <= LEVEL else "",
    )


def _preferences(marked: pd.DataFrame) -> pd.DataFrame:
    """For each item that was weighed: the share of these models that `prefers` the published text."""
    weighed = marked[marked["outcome"] == "answered"]
    by_item = weighed.assign(prefers=weighed["nearer"] == PUBLISHED).groupby("question_id")
    return by_item.agg({"prefers": "mean", "is_audited": "first"})


def _error_of_difference(audited: pd.Series, reference: pd.Series) -> float:
    """Items that all agree still leave an error: three in n may differ unseen."""
    error = (audited.var() / len(audited) + reference.var() / len(reference)) ** 0.5
    return float(max(error, 3 / (len(audited) + len(reference))))
