"""The tests' rules, and seeded simulations of their errors. tests/benchmarks/audit.py measures real models."""

import numpy as np
import pandas as pd
import pytest

from unmask.audit.matched_set import SURFACE, Scores, matched_set_test
from unmask.audit.old_answers import old_answer_p, old_answer_test
from unmask.audit.twin_gap import twin_gap_test
from unmask.audit.verdicts import Finding, judge, verdict_table

DRAWS, N = 100, 300
PROBLEMS = {"model": "model", "question_id": range(N), "cluster": range(N)}
MOST_ALARMS = 9  # 5% of the draws, and two standard errors


def marked(random, *, memorised=0.0, old=0.02, other=0.02, invalid=0.0, by_exact_text=0.0):
    """A model that solves 40% of all problems, and slips onto the old key or the decoy's at these rates."""
    knows, slip = random.random(N) < memorised, random.random(N)
    solves, solves_twin = random.random((2, N)) < 0.4
    answer = np.where(random.random(N) < invalid, np.nan, 1)
    hits = {"gave_old": knows | (slip < old), "gave_other": ~knows & (slip > 1 - other)}
    right = {"original_right": knows | solves | (random.random(N) < by_exact_text), "twin_right": solves_twin & ~knows}
    return pd.DataFrame({**PROBLEMS, "kind": "numbers", "answer": answer, "twin_answer": answer, **hits, **right})


def twin_replies(random, *, by_exact_text=0.0, faulty=0.0, harder=0.0):
    """Three twins a problem, of which one may have harder numbers. A model mostly solves a family or none of it."""
    ease = np.where(random.random(N) < 0.55, 0.88, 0.12)
    original = (random.random(N) < ease) | (random.random(N) < by_exact_text)
    twins = [("numbers", True, faulty), ("numbers", False, harder), ("wording", True, faulty)]
    rows = {**PROBLEMS, "answer": 1, "twin_answer": 1, "old_key": range(N), "key": range(N), "original_right": original}
    return pd.concat(
        pd.DataFrame(rows | {"kind": kind, "is_as_easy": is_easy, "twin_right": random.random(N) < ease * (1 - lost)})
        for kind, is_easy, lost in twins
    )


def scores(random, *, memorised=0.0, easier=0.0, reference_skill=1.0, shorter=0.0, places=4, felt="length"):
    """Two rates. The audited model feels a question's ease half as much again as the reference model does."""
    is_audited = np.arange(2 * N) < N
    ease = random.normal(easier * is_audited, 1)
    brevity = random.normal(shorter * is_audited, 1)  # which only the audited model feels
    knows = is_audited & (random.random(2 * N) < memorised)

    def right(skill):
        return [(random.random(2 * N) < 0.25 + 0.75 * skill(ease - rate)) for rate in (0, 1)]

    answers = {
        "model": np.array(right(lambda x: 1 / (1 + np.exp(-3 * x - brevity)))) | knows,
        "other": np.array(right(lambda x: reference_skill / (1 + np.exp(-2 * x)))),
        "baseline:first": np.array(right(lambda x: 0)),
    }
    about = pd.DataFrame(
        {"is_audited": is_audited, "cluster": range(2 * N), "chance": 0.25} | dict.fromkeys(SURFACE, 9)
    )
    about[felt] = 200 * np.exp(-brevity / 3)
    about["key"] = 1 + np.arange(2 * N) % np.where(is_audited, places, 4)
    level = pd.DataFrame({name: rows.mean(axis=0) for name, rows in answers.items()})
    return Scores(about, level, pd.DataFrame({name: rows[0] * 1.0 for name, rows in answers.items()}))


def old_answers(seed, **model):
    return judge([old_answer_test("model", marked(np.random.default_rng(seed), **model))])[0]


def gap(seed, **model):
    return judge([twin_gap_test("model", twin_replies(np.random.default_rng(seed), **model))])[0]


def matched(seed, references=("other",), **model):
    return judge([matched_set_test("model", scores(np.random.default_rng(seed), **model), references)])[0]


def alarms(test, **model):
    return sum(test(seed, **model).verdict == "memorised" for seed in range(DRAWS))


@pytest.mark.parametrize(
    ("test", "model"),
    [
        (old_answers, {}),
        (old_answers, {"old": 0.06, "other": 0.03}),
        (gap, {}),
        (gap, {"faulty": 0.03}),
        (gap, {"harder": 0.6}),
        (matched, {}),
        (matched, {"easier": 0.5}),
        (matched, {"shorter": 1}),
        (matched, {"shorter": 1, "felt": "options_length"}),
    ],
)
def test_false_alarms_are_rare(test, model):
    assert alarms(test, **model) <= MOST_ALARMS


@pytest.mark.parametrize(("test", "memorised"), [(old_answers, 0.15), (matched, 0.3)])
def test_memory_is_found(test, memorised):
    assert alarms(test, memorised=memorised) >= 0.9 * DRAWS


def test_a_gap_of_ten_points_is_found():
    assert alarms(gap, by_exact_text=0.1 / 0.46) >= 0.9 * DRAWS


def test_a_model_that_knows_every_text_by_heart_is_memorised_with_both_scores():
    finding = gap(1, by_exact_text=1)
    assert (finding.verdict, finding.score) == ("memorised", 1) and finding.low < 0.46 < finding.high
    assert f"100.0% on 300 originals, and {finding.control_score:.1%}" in finding.detail


def test_a_fall_on_harder_numbers_alone_is_not_no_evidence():
    finding = gap(1, harder=0.8)
    assert finding.verdict == "cannot tell" and "arithmetic alone" in finding.needed


def test_a_model_that_always_guesses_a_common_key_raises_no_alarm():
    old_keys = np.where(np.arange(N) < 30, 12, 13)
    rows = {**PROBLEMS, "kind": "numbers", "is_as_easy": True, "answer": 12, "twin_answer": 12, "key": 17}
    guesses = pd.DataFrame(rows | {"old_key": old_keys, "original_right": old_keys == 12, "twin_right": False})
    assert judge([twin_gap_test("model", guesses)])[0].verdict == "cannot tell"


def test_reworded_twins_alone_can_raise_an_alarm_but_clear_nobody():
    for by_exact_text, verdict in ((1, "memorised"), (0, "cannot tell")):
        reworded = twin_replies(np.random.default_rng(1), by_exact_text=by_exact_text).query("kind == 'wording'")
        assert judge([twin_gap_test("model", reworded)])[0].verdict == verdict


def test_problems_on_one_passage_are_too_few():
    finding = twin_gap_test("model", twin_replies(np.random.default_rng(1)).assign(cluster=0))
    assert "on different passages" in finding.needed


def test_the_largest_stake_speaks_for_the_alarms():
    alarms = [
        Finding(model="m", test=str(p), questions=300, p=p, effect=effect) for p, effect in ((1e-9, 0.3), (1e-3, 0.6))
    ]
    assert judge(alarms)[0].effect == 0.6


def test_seen_has_a_level_of_its_own_and_yields_to_memorised():
    seen = Finding(model="m", test="seen-text", questions=300, p=0.04, detectable=0.5)
    for p, verdict in ((0.9, "seen"), (0.04, "memorised")):
        assert judge([seen, Finding(model="m", test="a", questions=300, p=p, detectable=0.1)])[0].verdict == verdict


def test_the_effect_that_would_have_been_found_is_found():
    reach = np.nanmean([old_answers(seed).detectable for seed in range(20)])
    assert 0.8 * DRAWS <= alarms(old_answers, memorised=reach) < DRAWS


@pytest.mark.parametrize("memorised", [0.2, 0.9, 1])
def test_what_a_model_could_have_solved_is_not_at_stake(memorised):
    findings = [old_answers(seed, memorised=memorised) for seed in range(DRAWS)]
    assert sum(finding.low <= 0.6 * memorised <= finding.high for finding in findings) >= 0.9 * DRAWS


def test_the_exact_test():
    assert old_answer_p(0, 0) == 1
    assert old_answer_p(3, 1) == pytest.approx((2 / 3) ** 4 + 4 * (2 / 3) ** 3 / 3)


@pytest.mark.parametrize(
    ("test", "model", "needed"),
    [
        (old_answers, {"invalid": 0.4}, "unreadable, cut or refused"),
        (matched, {"reference_skill": 0.5}, "as strong as it is"),
        (matched, {"references": ()}, "--reference-model"),
        (matched, {"references": ("model",)}, "--reference-model"),
        (matched, {"reference_skill": 0}, "better than guesses"),
        (matched, {"easier": 2}, "too unlike"),
        (matched, {"shorter": 4}, "too unlike"),
        (matched, {"places": 2}, "same places"),
    ],
)
def test_it_cannot_tell_and_says_what_is_needed(test, model, needed):
    finding = test(1, memorised=0.6, **model)
    assert finding.verdict == "cannot tell" and np.isnan(finding.p)
    assert needed in finding.detail


@pytest.mark.parametrize(
    ("p_values", "verdict", "p"),
    [((0.04, 0.5), "no evidence", 0.08), ((0.5, 0.02), "memorised", 0.04), ((np.nan, 0.04), "memorised", 0.04)],
)
def test_the_verdict_is_corrected_for_the_tests_that_could_tell(p_values, verdict, p):
    overall = judge([Finding(model="m", test=str(p), questions=300, p=p, detectable=0.1) for p in p_values])[0]
    assert (overall.test, overall.verdict, overall.p) == ("overall", verdict, pytest.approx(p))


def two_sets(audited, reference):
    """Each set is given as {(the model is right, the reference model is right): how many questions}."""
    rows = [
        (is_audited, *right)
        for is_audited, counts in ((True, audited), (False, reference))
        for right, count in counts.items()
        for _ in range(count)
    ]
    table = pd.DataFrame(rows, columns=["is_audited", "model", "other"])
    about = table[["is_audited"]].assign(cluster=range(len(table)), chance=0, key=0, **dict.fromkeys(SURFACE, 50))
    right = table[["model", "other"]].astype(float)
    return Scores(about, right, right)


def on_two_sets(audited, reference):
    return judge([matched_set_test("model", two_sets(audited, reference), ["other"])])[0]


BOTH, ONLY_THE_MODEL, ONLY_THE_OTHER, NEITHER = (1, 1), (1, 0), (0, 1), (0, 0)


def test_a_gap_without_old_answers_is_not_no_evidence():
    finding = old_answers(1, by_exact_text=1)
    assert (finding.verdict, finding.score) == ("cannot tell", 1) and finding.low > 0
    assert f"100.0% on the originals and {finding.control_score:.1%}" in finding.detail
    assert "--reference" in finding.needed


@pytest.mark.parametrize("only_the_model_solves", [(100, 50), (70, 10)])
def test_a_reference_model_that_is_too_weak_raises_no_alarm(only_the_model_solves):
    """The model adds and multiplies, the other only adds, and neither solves the hard sums."""
    audited, reference = (
        {BOTH: 190 - only_the_model_solves[0], ONLY_THE_MODEL: count, NEITHER: hard}
        for count, hard in zip(only_the_model_solves, (10, 70), strict=True)
    )
    finding = on_two_sets(audited, reference)
    assert finding.verdict == "cannot tell" and "as strong as it is" in finding.needed
    assert np.isnan([finding.effect, finding.p, finding.detectable]).all()


def test_a_gap_that_the_reference_model_shares_is_not_no_evidence():
    finding = on_two_sets({BOTH: 240, NEITHER: 60}, {BOTH: 200, NEITHER: 100})
    assert finding.verdict == "cannot tell" and "clear of zero" in finding.needed
    assert "80.0% on the audited set and 66.7% on the reference set" in finding.detail


def test_no_power_is_claimed_beyond_what_memory_could_add():
    nearly_all = {BOTH: 80, ONLY_THE_OTHER: 2, ONLY_THE_MODEL: 2}
    finding = on_two_sets(nearly_all, nearly_all)
    assert finding.verdict == "cannot tell" and np.isnan(finding.detectable)
    half = {BOTH: 40, NEITHER: 40}
    assert on_two_sets(half, half).verdict == "no evidence"


def test_twins_that_could_find_nothing_cannot_tell():
    few = marked(np.random.default_rng(1), other=0.6).head(20)
    assert "more questions" in judge([old_answer_test("model", few)])[0].needed


def test_the_set_that_is_too_small_is_named():
    assert "the reference set has 17" in on_two_sets({BOTH: 30}, {BOTH: 17}).needed


def test_one_tests_gap_rules_out_no_evidence_overall():
    passed = Finding(model="m", test="a", questions=300, p=0.9, detectable=0.1)
    with_gap = Finding(model="m", test="b", questions=300, gap="A gap.", needed="A reference model.")
    assert judge([passed, with_gap])[0].verdict == "cannot tell"


def test_withholding_one_verdict_does_not_help_another_to_an_alarm():
    borderline = Finding(model="m", test="a", questions=300, p=0.04, detectable=0.1)
    withheld = Finding(model="m", test="b", questions=300, p=0.5, needed="A stronger reference model.")
    assert "memorised" not in set(verdict_table(judge([borderline, withheld])).verdict)
