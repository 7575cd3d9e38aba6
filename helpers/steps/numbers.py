"""Step 3: multiply numbers by the case's factor, in exact decimal arithmetic."""

import re
from decimal import MAX_PREC, ROUND_HALF_UP, Context, Decimal
from typing import Any

import pandas as pd

from helpers.datasets.cases import NumberRule, number_factor
from helpers.steps.fields import field_group, field_texts
from helpers.steps.referring import labelled

NUMBER = re.compile(
    r"""(?: [0-9]{1,3} (?:,[0-9]{3})+ (?![0-9])        # 1,200
          | [0-9]{1,2} (?:,[0-9]{2})+ ,[0-9]{3} (?![0-9])  # 1,00,000
          | [0-9]+
        ) (?:\.[0-9]+)?
        | (?<![\w.)]) \.[0-9]+""",
    re.VERBOSE,
)

_EXACT = Context(prec=MAX_PREC, rounding=ROUND_HALF_UP)
_NEARBY = 40  # characters on each side that decide what a number is
_MONTH = (
    r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Sep(?:t|tember)?"
    r"|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)\b"
)
_UNIT = r"(?:[kKmMB]|bn|mn|tn|[kcm]m|[km]?g|ml|ft|lbs?|oz|mph|km/h|kph|[kMG]Wh?|[MGT]B|[CF]|p|x|[mb]illion)\b"
_CURRENCY_BEFORE = re.compile(r"(?:[$£€¥₹]|\b(?:Rs\.?|USD|EUR|GBP)) ?$")
_AMOUNT_AFTER = re.compile(r" ?(?:%|per ?cent|[mb]illion|trillion)")
# COVID-19, G7, and the second half of 3-2, 9:30, 1/5 or 1.2.3.
_JOINED_BEFORE = re.compile(r"(?:[^\W_]|[^\W\d_][-‐‑]|[0-9][-‐‑–:/.])$")
_JOINED_AFTER = re.compile(rf"[-‐‑–:/.][0-9]|(?!{_UNIT})[^\W\d_]")
_DAY_BEFORE = re.compile(rf"\b{_MONTH}\.?\s(?:[0-9]{{1,2}} (?:and|to|or) )?$")
_DAY_AFTER = re.compile(rf"(?: (?:and|to|or) [0-9]{{1,2}})?\s(?:of )?{_MONTH}")
_CLOCK_OR_ERA_AFTER = re.compile(r"\s?(?:[ap]\.?m\b|[AP]\.?M\b|o['’]clock|(?:BCE?|AD|CE|GMT|UTC|BST)\b)")
_ERA_BEFORE = re.compile(r"\bAD $")


def convert_numbers(questions: pd.DataFrame, rule: NumberRule) -> pd.DataFrame:
    """The questions with their numbers converted. `changes` locates each in the original text."""
    factor = number_factor(rule.factor)
    rows = []
    for question in questions.itertuples():
        texts = field_texts(question)
        changes: list[dict[str, Any]] = []
        labels = [f"option{number}" for number in labelled(question)]  # "both 1 and 2"
        for field, text in texts.items():
            if factor is not None and field_group(field) in rule.fields and field not in labels:
                texts[field], made = convert_text(text, factor, every_number=rule.convert == "all")
                changes += [{"field": field, **change} for change in made]
        context, wording, *options = texts.values()
        rows.append((question.question_id, context, wording, options, changes))
    return pd.DataFrame(rows, columns=["question_id", "context", "question", "options", "changes"])


def convert_text(text: str, factor: Decimal, *, every_number: bool = False) -> tuple[str, list[dict[str, Any]]]:
    changes = []

    def converted(match: re.Match[str]) -> str:
        if not (every_number or _is_quantity(match)):
            return match[0]
        product = _EXACT.multiply(Decimal(match[0].replace(",", "")), factor)
        new = f"{_EXACT.quantize(product, Decimal('0.01')):,f}"
        changes.append({"start": match.start(), "end": match.end(), "old": match[0], "new": new})
        return new

    return NUMBER.sub(converted, text), changes


def _is_quantity(match: re.Match[str]) -> bool:
    """False for years, dates, times, ordinals, scores, fractions and digits that belong to a name."""
    number, text = match[0], match.string
    before, after = text[max(0, match.start() - _NEARBY) : match.start()], text[match.end() : match.end() + _NEARBY]
    if _JOINED_AFTER.match(after) or _CLOCK_OR_ERA_AFTER.match(after):
        return False
    if _CURRENCY_BEFORE.search(before):
        return True
    if _JOINED_BEFORE.search(before) or _ERA_BEFORE.search(before) or re.match(r"0[0-9]", number):
        return False
    if _AMOUNT_AFTER.match(after):
        return True
    is_year = re.fullmatch(r"1[0-9]{3}|20[0-9]{2}|2100", number)
    is_day = re.fullmatch(r"[12]?[0-9]|3[01]", number) and (_DAY_BEFORE.search(before) or _DAY_AFTER.match(after))
    return not (is_year or is_day)
