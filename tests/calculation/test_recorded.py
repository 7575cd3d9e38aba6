"""The reader on real models' replies."""

import pytest

from tests.support.recorded_calculations import beside_labels, recorded_answers


@pytest.fixture(scope="module")
def answers(mirror_folder):
    if not (mirror_folder / "reference").is_dir():
        pytest.skip("needs reference/mskcal_replies.csv.gz in the mirror")
    return recorded_answers(mirror_folder)


def test_the_reader_agrees_with_the_held_out_labels(answers):
    rows = beside_labels(answers)
    assert (len(answers), len(rows)) == (165 * 8, 30 * 8)
    assert rows.agrees.mean() >= 0.97


def test_every_wrong_value_is_traced(answers):
    wrong = answers[(answers.outcome == "answered") & ~answers.correct]
    assert set(wrong.error) == {"first", "follows", "further"}
    assert set(wrong.error[wrong.quantity.isin(["NR", "P", "N"])]) == {"first"}  # they use only given numbers
