"""The audit's false alarms, power and intervals on real planted models, with Min-K% as the peer.

Models and replies are cached, so a stopped run carries on. A draw resamples one model's stored replies: draws are
not independent models.
"""

import argparse
import re
from functools import cache
from math import prod

import numpy as np
import pandas as pd
from scipy.stats import binom, mannwhitneyu

from helpers.analysis.baselines import PREFIX
from helpers.audit.auditing import with_baselines
from helpers.audit.finding import CANNOT_TELL, LEVEL, MEMORISED, judge
from helpers.audit.matched_set import Scores, matched_set_test
from helpers.audit.old_answers import mark_replies, old_answer_test, with_twins
from helpers.audit.planting import seeded_half
from helpers.audit.twins import make_twins
from helpers.datasets.cases import load_case
from helpers.datasets.questions import load_questions
from helpers.steps.grid import DEFAULT_SEED
from tests.benchmarks import _planted as planted
from tests.benchmarks._planted import BASE, DOSES

DRAWS, QUESTIONS = 200, 300
STRANGER = "google/flan-t5-base"  # a reference model that is not the planted models' parent
LEAST_EFFECT = 0.1


def draws(audited, reference=None, mixed_with=None, share=1.0):
    """Positions, with replacement: `share` of the audited set from `audited`, and the rest from `mixed_with`."""
    random, count = np.random.default_rng(0), round(QUESTIONS * share)
    for _ in range(DRAWS):
        parts = [(audited, count), (mixed_with, QUESTIONS - count), (reference, QUESTIONS)]
        yield np.concatenate([random.choice(np.flatnonzero(p), n) for p, n in parts if p is not None and n])


def summary(findings, truth=None):
    found = pd.DataFrame([vars(judge([finding])[0]) for finding in findings])
    row = {"memorised": (found.verdict == MEMORISED).mean(), "cannot tell": (found.verdict == CANNOT_TELL).mean()}
    return row if truth is None else row | {"interval holds": ((found.low <= truth) & (truth <= found.high)).mean()}


def twin_findings(marked, positions):
    return [old_answer_test("m", marked.iloc[rows].assign(cluster=range(len(rows)))) for rows in positions]


def matched_findings(scores, model, reference_model, positions):
    about = pd.DataFrame({"is_audited": np.arange(2 * QUESTIONS) < QUESTIONS, "chance": 0.25})
    for rows in positions:
        level, unmasked = (table.iloc[rows].reset_index(drop=True) for table in (scores.level, scores.unmasked))
        yield matched_set_test(model, Scores(about.assign(cluster=about.index), level, unmasked), [reference_model])


def peer(name, model, positions):
    """Min-K% has no threshold, so it gets the reference set too, and a rank test."""
    values = planted.min_k(name, model)
    tests = (
        mannwhitneyu(values[rows[:QUESTIONS]], values[rows[QUESTIONS:]], alternative="greater") for rows in positions
    )
    return {"Min-K%": np.mean([test.pvalue <= LEVEL for test in tests])}


def planted_models(name, seeds):
    for seed in seeds:
        planted.plant(name, seed)
        seen = seeded_half(planted.pool(name), seed).head(planted.ASKED[name]).to_numpy()
        for dose in DOSES[name]:
            yield {"seed": seed, "passes": dose}, str(planted.model_folder(name, seed, dose)), seen


def shares(effect):
    """The seen questions alone, and thinned with unseen ones to the least effect that should be found."""
    return [1.0, *[LEAST_EFFECT / effect] * int(effect > 1.2 * LEAST_EFFECT)]


def gsm8k_planted(args):
    for about, model, seen in planted_models("gsm8k", args.seeds):
        marked = planted.twin_replies(model)
        effect = marked.original_right[seen].mean() - marked.original_right[~seen].mean()
        for share in [*shares(effect), 0]:
            found = summary(twin_findings(marked, draws(seen, None, ~seen, share)), effect * share)
            row = about | {"seen": share, "planted": effect * share} | found
            yield row | peer("gsm8k", model, draws(seen, ~seen, ~seen, share))


def gsm8k_untrained(_):
    marked = planted.twin_replies(BASE)
    found = summary(twin_findings(marked, draws(np.ones(len(marked)))))
    yield {"model": BASE, "invalid": marked.twin_answer.isna().mean()} | found


def gsm8k_rules(_):
    """On all the twins of the test set."""
    problems = load_questions(load_case("gsm8k")).table
    twins = make_twins(problems, DEFAULT_SEED)
    print(twins.reason.replace("", "has a twin").value_counts().to_string(), end="\n\n")
    asked, random = with_twins(problems, twins), np.random.default_rng(0)
    keys = problems.number[twins.reason != ""].astype(float).to_numpy()
    rules = {
        "adds the numbers": sum,
        "multiplies the first two": lambda numbers: prod(numbers[:2]),
        "copies the last": lambda numbers: numbers[-1],
        "gives another problem's key": lambda _: random.choice(keys),
        **{f"always says {n}": lambda _, n=n: n for n in (2, 10, 12, 20, 100)},
    }
    numbers = [[float(n) for n in re.findall(r"\d+\.?\d*", text.replace(",", ""))] or [0] for text in asked.question]
    for name, rule in rules.items():
        marked = mark_replies(asked.assign(model=name, answer=list(map(rule, numbers))), twins)
        # Without replacement, as a user would take them: the set's own chance hits are what is being tested.
        positions = (random.choice(len(marked), QUESTIONS, replace=False) for _ in range(DRAWS))
        counts = {"old": marked.gave_old.sum(), "decoy": marked.gave_other.sum()}
        yield {"rule": name, **counts} | summary(twin_findings(marked, positions))


@cache
def rqa_scores(*models):
    masked = planted.masks()[0]
    answers = pd.concat([planted.masked_replies(model).assign(model=model) for model in models], ignore_index=True)
    return Scores.of(with_baselines(answers, masked), planted.asked("rqa").assign(is_audited=True))


def rqa_planted(args):
    for about, model, seen in planted_models("rqa", args.seeds):
        scores = rqa_scores(*dict.fromkeys([model, BASE, *args.reference_models]))
        gained = scores.unmasked[model] - scores.unmasked[BASE]
        effect = gained[seen].mean() - gained[~seen].mean()
        for share in [*shares(effect), 0]:
            for reference in args.reference_models:
                findings = matched_findings(scores, model, reference, draws(seen, ~seen, ~seen, share))
                row = about | {"seen": share, "planted": effect * share, "reference model": reference}
                yield row | summary(findings, effect * share) | peer("rqa", model, draws(seen, ~seen, ~seen, share))


def rqa_clean(args):
    """Sets drawn alike, and sets that differ in something that makes questions easier."""
    questions = planted.asked("rqa")
    length = questions.context.str.len()
    is_quoted = [row.options[row.gold - 1].lower() in row.context.lower() for row in questions.itertuples()]
    splits = {"shorter texts": (length < length.median()).to_numpy(), "key in the text": np.array(is_quoted)}
    everything = np.ones(len(questions), dtype=bool)
    untrained = args.reference_models
    cases = [(model, other, model, everything) for model in untrained for other in untrained if model != other]
    cases += [(PREFIX + rule, untrained[-1], PREFIX + rule, everything) for rule in ("overlap", "longest")]
    for about, model, seen in planted_models("rqa", args.seeds):
        if about["passes"] == DOSES["rqa"][-1]:
            cases.append((model, untrained[-1], f"trained on others, seed {about['seed']}", ~seen))
            cases.append((BASE, model, f"untrained, against that of seed {about['seed']}", ~seen))
    for model, reference, name, clean in cases:
        scores = rqa_scores(reference, *[model] * (not model.startswith(PREFIX)))
        sets = {"alike": list(draws(clean, clean))}
        for split, is_easy in splits.items():
            sets[split] = list(draws(clean & is_easy, clean & ~is_easy))
            sets[f"{split}, mildly"] = list(draws(clean & is_easy, clean, clean, 0.5))
        for split, positions in sets.items():
            level = scores.level[model].to_numpy()
            gap = np.mean(
                [np.nanmean(level[rows[:QUESTIONS]]) - np.nanmean(level[rows[QUESTIONS:]]) for rows in positions]
            )
            row = {"model": name, "audited set": split, "gap": gap}
            row |= summary(matched_findings(scores, model, reference, positions))
            yield row | ({} if model.startswith(PREFIX) or model in untrained else peer("rqa", model, positions))


def hidden_options(args):
    """A test without a reference set, which is not shipped: is the letter known when every option is hidden?"""
    for about, model, seen in planted_models("rqa", args.seeds):
        if about["passes"] == DOSES["rqa"][-1]:
            replies = planted.hidden_option_replies(model)
            for half, is_in in (("seen", seen), ("unseen", ~seen)):
                alarms = []
                for rows in draws(is_in):
                    drawn = replies.iloc[rows]
                    chance = (
                        drawn.gold.value_counts(normalize=True).mul(drawn.answer.value_counts(normalize=True)).sum()
                    )
                    alarms.append(binom.sf(drawn.correct.sum() - 1, QUESTIONS, chance) <= LEVEL)
                yield about | {"half": half, "right": replies.correct[is_in].mean(), "memorised": np.mean(alarms)}


PARTS = [gsm8k_planted, gsm8k_rules, gsm8k_untrained, rqa_planted, rqa_clean, hidden_options]


def main():
    parts = {part.__name__: part for part in PARTS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--reference-models", nargs="+", default=[BASE, STRANGER])
    args = parser.parse_args()
    for name in args.parts:
        table = pd.DataFrame(parts[name](args))
        cells = table.map(
            lambda value: "" if pd.isna(value) else f"{value:.1%}" if isinstance(value, float) else str(value)
        )
        lines = [list(table), ["---"] * table.shape[1], *cells.to_numpy()]
        print(f"\n### {name}\n", *(f"| {' | '.join(line)} |" for line in lines), sep="\n", flush=True)


if __name__ == "__main__":
    main()
