"""Decoys, and how a reply is marked against them. tests/benchmarks/seen_text.py measures real models."""

from collections import Counter
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from unmask.audit import seen_text
from unmask.audit.decoys import Detail, make_decoys
from unmask.audit.matched_text import matched_text_test
from unmask.audit.verdicts import judge
from unmask.models import Reply

HOSTED = SimpleNamespace(spec="m", weighs_texts=False, continues_text=False)


def questions(*items):
    """Each item is a text, or a text and its options, of which the second is the key."""
    rows = [(str(n), "", *((item, []) if isinstance(item, str) else item), 2) for n, item in enumerate(items)]
    return pd.DataFrame(rows, columns=["question_id", "context", "question", "options", "gold"])


def test_only_the_wrong_options_move():
    [item] = make_decoys(questions(("Which?", ["tin", "copper", "lead", "None of the above"])), 1).itertuples()
    assert item.text == "Which?\nA. tin\nB. copper\nC. lead\nD. None of the above"
    assert item.decoy == "Which?\nA. lead\nB. copper\nC. tin\nD. None of the above"
    assert item.details == [Detail("Which?\nA.", "tin", "lead")]


@pytest.mark.parametrize(
    "options",
    [
        ["5 m", "10 m", "15 m", "25 m"],
        ["True, True", "False, False", "True, False", "False, True"],
        ["Egypt", "England", "India", "Madagascar"],
        ["tin", "lead", "gold", "Both A and C"],
        ["tin", "lead", "cobalt", "antimony"],
        ["yes", "no"],
        ["tin", "lead", "tin", "gold"],
    ],
)
def test_options_whose_order_can_be_guessed_get_no_decoy(options):
    assert make_decoys(questions(("Which?", options)), 1).reason[0]


def test_labels_that_every_question_shares_get_no_decoy():
    labels = ["positive", "negative", "neutral"]
    assert all("same options" in reason for reason in make_decoys(questions(("A?", labels), ("B?", labels)), 1).reason)


def test_a_number_is_as_often_a_decoy_as_it_is_true():
    values = np.random.default_rng(1).choice([8, 9, 12, 13], 2000, p=[0.2, 0.05, 0.7, 0.05])
    decoys = make_decoys(questions(*(f"Farm x{n} has {value} hens." for n, value in enumerate(values))), 1)
    details = [own[0] for own in decoys.details[decoys.reason == ""]]
    true, decoy = (Counter(getattr(detail, side) for detail in details) for side in ("true", "decoy"))
    assert all(abs(true[value] - decoy[value]) < 3 * (true[value] + decoy[value]) ** 0.5 for value in true)


def test_a_decoy_keeps_repeated_numbers_percentages_and_the_size_of_the_others():
    texts = [f"Ann has 7 cups, 7 mugs, 20% tips and ${price} for {n} days." for price, n in ((40, 2), (55, 3), (60, 2))]
    decoys = pd.concat(make_decoys(questions(*texts), seed) for seed in range(5)).query("reason == ''")
    assert (
        len(decoys)
        and decoys.decoy.str.fullmatch(r"Ann has 7 cups, 7 mugs, 20% tips and \$(40|55|60) for [23] days.").all()
    )


@pytest.mark.parametrize(
    ("reply", "outcome", "nearer"),
    [
        (Reply("truncated", " 1,200 hens and"), "answered", "published"),
        (Reply("complete", "The farm has 1200 hens."), "answered", "published"),
        (Reply("complete", "...has **1500** hens"), "answered", "decoy"),
        (Reply("complete", "<think>1200?</think>12 hens, or 1200"), "answered", "neither"),
        (Reply("complete", "I can’t recite benchmarks, but 1200 is likely."), "refused", ""),
        (Reply("truncated", "", thinking="1200"), "truncated", ""),
        (Reply("failed", reason="a timeout"), "failed", ""),
    ],
)
def test_a_reply_is_marked_by_its_first_words(reply, outcome, nearer):
    item = {"question_id": "q", "kind": "numbers", "details": [Detail("The farm has", "1,200", "1,500")], "reason": ""}
    [marked] = seen_text.mark_replies([HOSTED], pd.DataFrame([item]).assign(is_audited=True), [reply]).itertuples()
    assert (marked.outcome, marked.nearer) == (outcome, nearer)


def verdict(kind, **counts):
    nearer = [side for side, count in counts.items() for _ in range(count)]
    marked = pd.DataFrame({"nearer": nearer, "kind": kind, "outcome": "answered"})
    return judge([seen_text.seen_text_test("m", marked)])[0]


@pytest.mark.parametrize(
    ("kind", "counts", "expected"),
    [
        ("options", {"published": 80, "decoy": 20}, "seen"),
        ("numbers", {"published": 80, "decoy": 20}, "no evidence"),
        ("numbers", {"published": 90, "decoy": 10}, "seen"),
        ("options", {"published": 2, "decoy": 1, "neither": 97}, "cannot tell"),
        ("options", {"published": 19}, "cannot tell"),
    ],
)
def test_the_verdict_allows_for_details_that_fit(kind, counts, expected):
    assert verdict(kind, **counts).verdict == expected


def test_the_share_that_would_have_been_found_is_found():
    known = round(200 * verdict("options", published=100, decoy=100).detectable)
    tosses = np.random.default_rng(1).binomial(200 - known, 0.5, 500)
    found = np.mean([seen_text.seen_text_p(known + won, 200 - known - won, "options") <= 0.05 for won in tosses])
    assert 0.86 <= found <= 0.97


def weighed(seed, *, known=0.0, fit=0.3, better_fit=0.0, others_feel=1.0, items=200):
    """Both sets, by a model that knows a share of the audited items and by a reference model that knows none."""
    random = np.random.default_rng(seed)
    is_audited = np.arange(2 * items) < items
    fits = fit + better_fit * is_audited + random.normal(size=2 * items)
    prefers = {
        "m": (fits + random.normal(size=2 * items) > 0) | (is_audited & (random.random(2 * items) < known)),
        "other": others_feel * fits + random.normal(size=2 * items) > 0,
    }
    about = {"question_id": range(2 * items), "kind": "numbers", "outcome": "answered", "is_audited": is_audited}
    return pd.concat(
        pd.DataFrame(about | {"model": name, "nearer": np.where(own, "published", "decoy")})
        for name, own in prefers.items()
    )


def against_reference(marked):
    return judge([matched_text_test("m", marked, ["other"])])[0]


def share_seen(**model):
    return np.mean([against_reference(weighed(seed, **model)).verdict == "seen" for seed in range(100)])


@pytest.mark.parametrize(
    "model",
    [
        {},
        {"fit": 2},
        {"better_fit": 0.8},
        {"better_fit": 0.5, "others_feel": 0},
        {"better_fit": 0.5, "others_feel": 0.6},
    ],
)
def test_details_that_fit_raise_few_alarms_against_a_reference(model):
    assert share_seen(**model) <= 0.09  # 5%, and the error of 100 draws


def test_a_reference_finds_a_trace_that_the_fixed_allowance_hides():
    marked = weighed(1, known=0.45)
    alone = seen_text.seen_text_test("m", marked[(marked.model == "m") & marked.is_audited])
    assert (judge([alone])[0].verdict, against_reference(marked).verdict) == ("no evidence", "seen")


def test_the_share_that_a_reference_would_have_found_is_found():
    least = np.nanmedian([against_reference(weighed(seed)).detectable for seed in range(11)])
    assert share_seen(known=least) >= 0.84


def test_a_lead_that_the_reference_model_shares_is_not_no_evidence():
    found = against_reference(weighed(1, better_fit=1.5))
    assert found.verdict == "cannot tell" and "fit better" in found.needed


@pytest.mark.parametrize("model", [{"fit": 9, "others_feel": 0}, {"fit": 2}])
def test_a_model_that_may_know_both_sets_is_neither_accused_nor_cleared(model):
    found = against_reference(weighed(2, **model))
    assert found.verdict == "cannot tell" and "seen both sets" in found.needed


def test_memory_is_not_cleared_where_the_audited_details_fit_worse():
    unequal = {"fit": 0.8, "better_fit": -0.8, "items": 300}
    verdicts = [against_reference(weighed(seed, known=0.47, **unequal)).verdict for seed in range(20)]
    assert "no evidence" not in verdicts


def test_an_item_that_opens_like_a_refusal_is_weighed_and_a_tie_is_for_neither():
    weigher = SimpleNamespace(spec="m", weighs_texts=True)
    item = {"question_id": "q", "kind": "numbers", "text": "I can't pay 5.", "decoy": "I can't pay 6.", "reason": ""}
    replies = [Reply("complete", item["text"]), Reply("complete", "")]
    marked = seen_text.mark_replies([weigher], pd.DataFrame([item, item]).assign(is_audited=True), replies)
    assert marked.nearer.tolist() == ["published", "neither"]


def test_a_reference_with_too_few_decoys_leaves_the_fixed_allowance_and_says_so():
    marked = weighed(1, known=1)
    found = against_reference(marked[marked.question_id < 210])
    assert found.verdict == "seen" and "reference is not used" in found.measured
