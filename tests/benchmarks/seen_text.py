"""The seen-text test on planted causal models, with Min-K%++ as the peer.

Models and replies are cached, so a stopped run carries on. Each seed has questions and models of its own.
"""

import argparse

import pandas as pd
from scipy.stats import binom, mannwhitneyu

from tests.benchmarks._planted_text import FOLDER, halves, min_k_plus_plus, planted
from tests.benchmarks._tables import print_table
from tests.benchmarks._text_draws import false_alarms
from unmask.audit import seen_text
from unmask.audit.decoys import make_decoys
from unmask.audit.matched_text import matched_text_test
from unmask.audit.verdicts import LEVEL, judge
from unmask.engine import Engine
from unmask.models import load_model
from unmask.text.grid import DEFAULT_SEED

ROUTES = {"weighing": {}, "continuing": {"precision": "int8", "num_ctx": 2048}}
STRANGER = "openai-community/gpt2"  # the reference model, which is older than all the cases
ITEMS = 300
PEER_ITEMS = 60  # of each half


def alarm_rate(marked, items_a_question):
    """On so many questions, if their items fell as these did."""
    published, decoy = ((marked.nearer == side).sum() for side in (seen_text.PUBLISHED, seen_text.DECOY))
    near = round((published + decoy) / len(marked) * items_a_question * ITEMS)
    needed = binom.isf(LEVEL, near, seen_text.CHANCE_SHARE[marked.kind.iloc[0]])
    return binom.sf(needed, near, published / (published + decoy))


def marked_by(folder, route, decoys):
    models = [load_model(f"local:{folder}", ROUTES[route])]
    work = seen_text.all_requests(models, decoys)
    replies = Engine(FOLDER / "replies.sqlite").ask_all(work, total=len(work))
    return seen_text.mark_replies(models, decoys, replies).assign(model=folder)


def our_test(folder, route, questions):
    marked = marked_by(folder, route, make_decoys(questions, DEFAULT_SEED))
    finding = judge([seen_text.seen_text_test(folder, marked)])[0]
    counts = marked.nearer.value_counts()
    return {
        "items": len(marked),
        "published": counts.get(seen_text.PUBLISHED, 0),
        "decoy": counts.get(seen_text.DECOY, 0),
        "verdict": finding.verdict,
        f"alarms on {ITEMS}": alarm_rate(marked, len(marked) / len(questions)),
    }


def ours(args):
    for case in args.cases:
        for dose, folder in planted(case, args.seed, args.doses).items():
            for route in ROUTES if dose == max(args.doses) else ["weighing"]:
                for half in ["seen", "unseen"] if dose else ["unseen"]:
                    about = {"case": case, "passes": dose, "by": route, "half": half}
                    yield about | our_test(folder, route, halves(case, args.seed)[half])


def against_reference(args):
    """The unseen half is the reference. Then it is dealt into two, for the false alarms."""
    for case in args.cases:
        seen, unseen = (make_decoys(half, DEFAULT_SEED) for half in halves(case, args.seed).values())
        decoys = pd.concat([seen, unseen.assign(is_audited=False)])
        by_reference_model = marked_by(STRANGER, "weighing", decoys)
        for dose, folder in planted(case, args.seed, args.doses).items():
            marked = pd.concat([marked_by(folder, "weighing", decoys), by_reference_model])
            finding = judge([matched_text_test(folder, marked, [STRANGER])])[0]
            row = {"case": case, "passes": dose, "verdict": finding.verdict, "p": f"{finding.p:.1g}"}
            row |= {name: round(share) for name, share in finding.deciding.items()}
            yield row | false_alarms(marked, unseen, folder, STRANGER)


def peer(args):
    """Min-K%++ has no threshold, so it gets the unseen half as a reference, and a rank test."""
    for case in args.cases:
        for dose, folder in list(planted(case, args.seed, args.doses).items())[1:]:
            scores = []
            for half, questions in halves(case, args.seed).items():
                texts = ["\n".join([item.question, *item.options]) for item in questions.head(PEER_ITEMS).itertuples()]
                scores.append(min_k_plus_plus(folder, texts, f"{case}-{args.seed}-{dose}-{half}"))
            test = mannwhitneyu(*scores, alternative="greater")
            yield {"case": case, "passes": dose, "AUC": test.statistic / PEER_ITEMS**2, "p": f"{test.pvalue:.1g}"}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", default=["gsm8k", "mmlu-redux"])
    parser.add_argument("--doses", nargs="+", type=int, default=[1, 3], help="passes, such as 1 3 10")
    parser.add_argument("--seed", type=int, default=2)
    args = parser.parse_args()
    print_table("seen-text", pd.DataFrame(ours(args)))
    print_table("seen-text against a reference", pd.DataFrame(against_reference(args)))
    print_table("Min-K%++", pd.DataFrame(peer(args)))


if __name__ == "__main__":
    main()
