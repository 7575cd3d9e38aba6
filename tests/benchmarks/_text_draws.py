"""False alarms of seen-text against a reference: one set of weighed items is dealt into two, many times."""

import numpy as np
import pandas as pd

from unmask.audit.matched_text import matched_text_test
from unmask.audit.verdicts import SEEN, judge

DRAWS = 200
ODDS = 4  # The audited half takes a favoured item so many times as readily.


def kinds_of_item(decoys):
    changed = pd.Series(
        [
            sum(true != other for true, other in zip(item.text.split(), item.decoy.split(), strict=False))
            for item in decoys.itertuples()
        ]
    )
    lengths = decoys.text.str.len()
    kinds = {
        "long texts": lengths > lengths.median(),
        "many words that differ": changed > changed.median(),
        "a number of two digits or more": decoys.text.str.contains(r"\d\d"),
    }
    return {
        f"{side} with {name}": np.array(is_one) == (side == "more")
        for name, is_one in kinds.items()
        for side in ("more", "fewer")
    }


def false_alarms(marked, decoys, model, reference_model):
    """`decoys` are items that the model has all seen, or seen none of. Draws share them, and so their chance."""
    decoys, random = decoys[decoys.question_id.isin(marked.question_id)], np.random.default_rng(0)
    marked = marked[marked.question_id.isin(decoys.question_id)]

    def share_seen(is_favoured):
        verdicts = []
        for _ in range(DRAWS):
            order = np.argsort(random.exponential(1 / np.where(is_favoured, ODDS, 1)))
            audited = decoys.question_id.iloc[order[: len(order) // 2]]
            dealt = marked.assign(is_audited=marked.question_id.isin(audited))
            verdicts.append(judge([matched_text_test(model, dealt, [reference_model])])[0].verdict)
        return verdicts.count(SEEN) / DRAWS

    unequal = pd.Series({name: share_seen(kind) for name, kind in kinds_of_item(decoys).items()})
    return {
        "items": len(decoys),
        "sets alike": share_seen(np.zeros(len(decoys), bool)),
        "unequal, mean": unequal.mean(),
        "worst": unequal.max(),
        "the worst way": unequal.idxmax(),
    }
