"""What the rules score on the masks that the models saw."""

from collections.abc import Iterable

import pandas as pd

from helpers.analysis.accuracy import accuracy_table
from helpers.models.base import Item
from helpers.models.providers.baseline import RULES, choose

MASK = ["question_id", "mode", "rate", "trial"]
MASK_COLUMNS = [*MASK, "context", "question", "options", "gold", "hidden_share"]
PREFIX = "baseline:"


def apply_rules(masked: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """For each row of step 4's table, given in parts, whether each rule is right. The texts are not kept."""
    return pd.concat([_apply_rules(part) for part in masked], ignore_index=True)


def baseline_table(verdicts: pd.DataFrame) -> pd.DataFrame:
    """Each rule's accuracy table, from `apply_rules` and a `cluster` column.

    In each mode, `strongest` marks the rule with the best mean over the rates.
    """
    with_context = verdicts.groupby("mode").has_context.transform("any")
    tables = [
        # With no context to match, `overlap` would be a coin toss.
        accuracy_table(as_answers(verdicts[with_context] if rule == "overlap" else verdicts, rule))
        for rule in RULES
        if rule != "overlap" or with_context.any()
    ]
    table = pd.concat(tables, ignore_index=True)
    means = table.groupby(["mode", "model"], sort=False).accuracy.mean()
    best = dict(means.groupby("mode").idxmax().tolist())
    return table.assign(strongest=table.model == table["mode"].map(best))


def strongest_answers(verdicts: pd.DataFrame, baselines: pd.DataFrame) -> pd.DataFrame:
    """Each mode's strongest rule, as rows of step 5's table."""
    modes = baselines[baselines.strongest].groupby("model")["mode"].unique()
    parts = [
        as_answers(verdicts[verdicts["mode"].isin(won)], model.removeprefix(PREFIX)) for model, won in modes.items()
    ]
    return pd.concat(parts, ignore_index=True)


def as_answers(verdicts: pd.DataFrame, rule: str) -> pd.DataFrame:
    return verdicts[[*MASK, "cluster"]].assign(model=PREFIX + rule, outcome="answered", correct=verdicts[rule])


def _apply_rules(masked: pd.DataFrame) -> pd.DataFrame:
    masked = masked[masked.options.map(bool).astype(bool) & masked.gold.notna()]
    texts = (masked[name].tolist() for name in ("context", "question", "options"))
    items = [Item(context, question, tuple(options)) for context, question, options in zip(*texts, strict=True)]
    rows = list(zip(items, masked.trial.astype(int).tolist(), masked.gold.tolist(), strict=True))
    right = {
        rule: pd.Series([choose(rule, item, trial) == gold for item, trial, gold in rows], masked.index, dtype=bool)
        for rule in RULES
    }
    return masked[[*MASK, "hidden_share"]].assign(has_context=masked.context != "", **right)
