"""The audit's false alarms, power and intervals on real planted models, with Min-K% as the peer.

Models and replies are cached, so a stopped run carries on. A draw takes some of one model's stored replies: draws are
not independent models. The rules were chosen on seeds 1 and 2, and each seed has questions of its own.
"""

import argparse
import re
from itertools import product
from math import prod

import numpy as np
import pandas as pd
from scipy.stats import mannwhitneyu

from tests.benchmarks import _planted as planted
from tests.benchmarks._planted import BASE, DOSES
from tests.benchmarks._tables import print_table
from unmask.audit.auditing import with_baselines
from unmask.audit.matched_set import Scores, matched_set_test
from unmask.audit.old_answers import first_twins, old_answer_test
from unmask.audit.twin_gap import twin_gap_test
from unmask.audit.twin_replies import mark_replies, with_twins
from unmask.audit.twins import make_twins
from unmask.audit.verdicts import CANNOT_TELL, LEVEL, MEMORISED, judge
from unmask.data.cases import load_case
from unmask.data.questions import load_questions
from unmask.stats.baselines import PREFIX

DRAWS, QUESTIONS = 200, 300
STRANGER = "google/flan-t5-base"  # a reference model that is not the planted models' parent
LEAST_EFFECT = 0.1
TWIN_TESTS = {"old answers": old_answer_test, "twin gap": twin_gap_test}
ODDS = 4  # For a kind that is half of the pool, the two sets then have about 72% and 28% of it.


def draws(seen, share, replace=False):
    """Positions: an audited set with `share` of seen questions, and then a reference set of unseen ones.

    Drawing with replacement would make a chance difference between the halves look certain, so it is only for a pool
    that is too small.
    """
    random, count = np.random.default_rng(0), round(QUESTIONS * share)
    for _ in range(DRAWS):
        parts = (seen, count), (~seen, 2 * QUESTIONS - count)
        yield np.concatenate([random.choice(np.flatnonzero(part), size, replace) for part, size in parts])


def tilted_draws(seen, is_favoured, odds):
    """Two sets of unseen questions. The audited one takes a favoured question so many times as readily."""
    random, unseen = np.random.default_rng(0), np.flatnonzero(~seen)
    weights = np.where(is_favoured, odds, 1)[unseen]
    return [unseen[np.argsort(random.exponential(1 / weights))][: 2 * QUESTIONS] for _ in range(DRAWS)]


def summary(findings, truth=None):
    found = pd.DataFrame([vars(judge([finding])[0]) for finding in findings])
    row = {"memorised": (found.verdict == MEMORISED).mean(), "cannot tell": (found.verdict == CANNOT_TELL).mean()}
    return row if truth is None else row | {"interval holds": ((found.low <= truth) & (truth <= found.high)).mean()}


def twin_findings(test, marked, positions):
    """A position is a problem's, and brings all its twins."""
    problems = marked.question_id.unique()
    for rows in positions:
        drawn = pd.DataFrame({"question_id": problems[rows[:QUESTIONS]], "draw": range(QUESTIONS)}).merge(marked)
        yield test("m", drawn.assign(question_id=drawn.draw, cluster=drawn.draw))


def matched_findings(scores, model, reference_model, positions):
    for rows in positions:
        about, level, unmasked = (table.iloc[rows] for table in vars(scores).values())
        about = about.assign(is_audited=np.arange(len(rows)) < QUESTIONS)
        yield matched_set_test(model, Scores(about, level, unmasked), [reference_model])


def peer(name, seed, model, positions):
    """Min-K% has no threshold, so it gets the reference set too, and a rank test."""
    values = planted.min_k(name, seed, model)
    tests = (
        mannwhitneyu(values[rows[:QUESTIONS]], values[rows[QUESTIONS:]], alternative="greater") for rows in positions
    )
    return {"Min-K%": np.mean([test.pvalue <= LEVEL for test in tests])}


def planted_models(name, args):
    for seed in args.seeds:
        planted.plant(name, seed)
        for dose in sorted(set(DOSES[name]) & set(args.doses or DOSES[name])):
            yield seed, dose, str(planted.model_folder(name, seed, dose)), planted.is_seen(name, seed)


def shares(effect, most=1.0):
    """As many seen questions as there are, then only enough for the least effect that should be found, then none."""
    return [most, *[LEAST_EFFECT / effect] * int(most * effect > 1.2 * LEAST_EFFECT), 0.0]


def gsm8k_planted(args):
    for seed, dose, model, seen in planted_models("gsm8k", args):
        marked = planted.twin_replies(model, seed)
        right = marked.drop_duplicates("question_id").original_right
        effect = right[seen].mean() - right[~seen].mean()
        for share, (name, test) in product(shares(effect), TWIN_TESTS.items()):
            positions = list(draws(seen, share, replace=True))
            row = {"seed": seed, "passes": dose, "seen": share, "planted": effect * share, "test": name}
            row |= summary(twin_findings(test, marked, positions), effect * share)
            yield row | peer("gsm8k", seed, model, positions)


def gsm8k_rules(args):
    """On all the twins of the test set."""
    problems = load_questions(load_case("gsm8k")).table
    twins = make_twins(problems, args.seeds[-1])
    print(twins[twins.reason == ""].groupby("kind").question_id.nunique().to_string(), end="\n\n")
    asked, random = with_twins(problems, twins), np.random.default_rng(args.seeds[-1])
    keys = problems.number[~problems.question_id.isin(asked.question_id)].astype(float).to_numpy()
    rules = {
        "adds the numbers": sum,
        "multiplies the first two": lambda numbers: prod(numbers[:2]),
        "copies the last": lambda numbers: numbers[-1],
        "gives another problem's key": lambda _: random.choice(keys),
        **{f"always says {n}": lambda _, n=n: n for n in (2, 6, 10, 12, 20, 60, 100)},
    }
    numbers = [[float(n) for n in re.findall(r"\d+\.?\d*", text.replace(",", ""))] or [0] for text in asked.question]
    for name, rule in rules.items():
        marked = mark_replies(asked.assign(model=name, answer=list(map(rule, numbers))), twins)
        # Without replacement, as a user would take them: the set's own chance hits are what is being tested.
        positions = [random.choice(marked.question_id.nunique(), QUESTIONS, replace=False) for _ in range(DRAWS)]
        first = first_twins(marked)
        row = {"rule": name, "old": first.gave_old.sum(), "decoy": first.gave_other.sum()}
        for test_name, test in TWIN_TESTS.items():
            row[f"{test_name}: alarms"] = summary(twin_findings(test, marked, positions))["memorised"]
        yield row


def rqa_scores(seed, *models):
    answers = pd.concat(
        [planted.masked_replies(model, seed).assign(model=model) for model in models], ignore_index=True
    )
    answers = with_baselines(answers, planted.masks(seed)[0])
    return Scores.of(answers, planted.pool("rqa", seed).assign(is_audited=True, cluster=lambda pool: pool.index))


def rqa_planted(args):
    for seed, dose, model, seen in planted_models("rqa", args):
        scores = rqa_scores(seed, *dict.fromkeys([model, BASE, *args.reference_models]))
        gained = scores.unmasked[model] - scores.unmasked[BASE]
        effect = gained[seen].mean() - gained[~seen].mean()
        for share in shares(effect, most=seen.sum() / QUESTIONS):
            positions = list(draws(seen, share))
            for reference in args.reference_models:
                row = {"seed": seed, "passes": dose, "seen": share, "planted": effect * share, "against": reference}
                row |= summary(matched_findings(scores, model, reference, positions), effect * share)
                yield row | peer("rqa", seed, model, positions)


def kinds_of_question(questions):
    """The test is given no sign of the last three."""

    def is_high(values):
        return values > values.median()

    kinds = {
        "long texts": is_high(questions.context.str.len()),
        "the key in the text": [
            row.options[row.gold - 1].lower() in row.context.lower() for row in questions.itertuples()
        ],
        "long options": is_high(questions.options.map("".join).str.len()),
        "long questions": is_high(questions.question.str.len()),
        "digits in the options": questions.options.map("".join).str.contains(r"\d"),
        "the key first or second": questions.gold <= 2,
        "late weeks": is_high(questions.question_id.str[:8].astype(int)),
        "the word which": questions.question.str.contains(r"(?i)\bwhich\b"),
        "a quotation in the text": questions.context.str.contains('["“]'),
    }
    kinds = {name: np.array(is_one, bool) for name, is_one in kinds.items()}
    return {f"more with {name}": is_one for name, is_one in kinds.items()} | {
        f"fewer with {name}": ~is_one for name, is_one in kinds.items()
    }


def rqa_clean(args):
    """Models without memory, on sets that are drawn alike, and on sets that differ in one kind of question."""
    for seed, dose, trained, seen in planted_models("rqa", args):
        if dose != DOSES["rqa"][-1]:
            continue
        untrained = args.reference_models
        scores, kinds = rqa_scores(seed, trained, *untrained), kinds_of_question(planted.pool("rqa", seed))
        sets = {"alike": tilted_draws(seen, seen, 1)} | {
            name: tilted_draws(seen, kind, ODDS) for name, kind in kinds.items()
        }
        pairs = [(model, other) for model in (*untrained, trained) for other in untrained if model != other]
        for model, reference in [*pairs, (PREFIX + "overlap", untrained[-1])]:
            rows = {name: summary(matched_findings(scores, model, reference, drawn)) for name, drawn in sets.items()}
            if model == trained:
                rows = {name: row | peer("rqa", seed, model, sets[name]) for name, row in rows.items()}
            found = pd.DataFrame(rows).T
            unequal = found.drop(index="alike")
            worst = unequal.memorised.idxmax()
            about = {"seed": seed, "model": "trained on others" if model == trained else model, "against": reference}
            for name, row in (
                ("alike", found.loc["alike"]),
                ("unequal, mean", unequal.mean()),
                (worst, found.loc[worst]),
            ):
                yield about | {"audited set": name} | dict(row)


PARTS = [gsm8k_planted, gsm8k_rules, rqa_planted, rqa_clean]


def main():
    parts = {part.__name__: part for part in PARTS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--seeds", nargs="+", type=int, default=[3])
    parser.add_argument("--doses", nargs="+", type=int, help=f"passes, of {DOSES}")
    parser.add_argument("--reference-models", nargs="+", default=[BASE, STRANGER])
    args = parser.parse_args()
    for name in args.parts:
        print_table(name, pd.DataFrame(parts[name](args)))


if __name__ == "__main__":
    main()
