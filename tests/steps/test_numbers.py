import math
from decimal import Decimal
from fractions import Fraction

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers.datasets.cases import load_case
from helpers.steps.numbers import convert_numbers, convert_text

FACTOR = Decimal("1.32")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1,200", "1,584.00"),
        ("$5.5 million", "$7.26 million"),
        ("40%", "52.80%"),
        ("0.125 of it", "0.17 of it"),
        ("£3bn and 10km", "£3.96bn and 13.20km"),
        ("$2000", "$2,640.00"),
        ("a 45-year-old", "a 59.40-year-old"),
        ("fell to -5.", "fell to -6.60."),
        ("1, 2, 3", "1.32, 2.64, 3.96"),
        ("In May 300 came", "In May 396.00 came"),
    ],
)
def test_quantities_are_converted(text, expected):
    assert convert_text(text, FACTOR)[0] == expected


@pytest.mark.parametrize(
    "text",
    [
        *["2019", "3 May", "9:30", "4th", "COVID-19", "3-2", "1/5", "three"],
        *["Nov. 7, 2023", "the 1990s", "9 a.m.", "10pm", "G7", "5G", "v1.2.3", "007", "2023-11-01", "44 BC", "<r001>"],
    ],
)
def test_dates_times_and_names_are_kept(text):
    assert convert_text(text, FACTOR) == (text, [])


@settings(derandomize=True, max_examples=300)
@given(st.integers(0, 10**40), st.integers(0, 999), st.integers(1, 99_999))
def test_conversion_is_exact_and_rounds_half_up(whole, thousandths, factor):
    converted, _ = convert_text(f"${whole:,}.{thousandths:03}", Decimal(factor) / 100)
    exact = (whole + Fraction(thousandths, 1000)) * Fraction(factor, 100)
    cents = math.floor(exact * 100 + Fraction(1, 2))
    assert converted == f"${cents // 100:,}.{cents % 100:02}"


def test_aqua_case2_converts_every_number_but_not_the_rationale():
    questions = pd.DataFrame(
        [{"question_id": "q", "context": "10 + 5", "question": "In 2000, Rs.390?", "options": ["1/5", "none"]}]
    )
    row = convert_numbers(questions, load_case("aqua-case2").numbers).iloc[0]
    assert (row.context, row.question, row.options) == ("10 + 5", "In 2,460.00, Rs.479.70?", ["1.23/6.15", "none"])
    assert row.changes[0] == {"field": "question", "start": 3, "end": 7, "old": "2000", "new": "2,460.00"}
