"""An item as it was published, and a decoy that differs only in details which the rest of it hardly determines.

Those details are the order of its wrong options, or the values of its free numbers.
"""

import re
from collections import Counter
from collections.abc import Hashable, Sequence
from math import log2
from random import Random
from string import ascii_uppercase
from typing import Any, NamedTuple

import pandas as pd
from more_itertools import is_sorted, map_reduce

from unmask.audit.mentions import Mention, mentions_in, written
from unmask.audit.number_twins import roundness
from unmask.core.files import fingerprint
from unmask.text import referring

OPTIONS, NUMBERS = "options", "numbers"
COLUMNS = ["question_id", "kind", "text", "decoy", "details", "reason"]


class Detail(NamedTuple):
    before: str  # the published text up to it
    true: str
    decoy: str


class NoDecoyError(Exception):
    """The message says why, in words that follow "No decoy:"."""


def make_decoys(questions: pd.DataFrame, seed: int, *, has_mixed_options: bool = False) -> pd.DataFrame:
    """A row for each question: its text, its decoy and where they differ, or the `reason` that it has none."""
    items = list(questions.itertuples())
    option_sets = Counter(frozenset(item.options) for item in items)
    problems = [_problem_text(item) for item in items if not item.options]
    found = [(text, number) for text in problems for number in _free_numbers(text)]
    numbers_by_kind = map_reduce(found, lambda pair: _kind_of_number(*pair), lambda pair: pair[1])

    def decoy_of(item: Any, is_repeat: bool) -> dict[str, Any]:
        dice = Random(fingerprint("decoy", seed, item.question, list(item.options)))
        if not item.options:
            if is_repeat:
                raise NoDecoyError("it repeats an earlier problem")
            return _with_other_numbers(_problem_text(item), numbers_by_kind, dice)
        if has_mixed_options:
            raise NoDecoyError("its file lists the right option apart, so its options have no published order")
        if option_sets[frozenset(item.options)] > 1:
            raise NoDecoyError("other questions have the same options, so their order can be learnt from those")
        return _with_options_reordered(item, dice)

    rows = []
    for item, is_repeat in zip(items, questions.duplicated(["context", "question"]), strict=True):
        row = {"question_id": item.question_id, "kind": OPTIONS if item.options else NUMBERS}
        try:
            rows.append(row | decoy_of(item, is_repeat))
        except NoDecoyError as error:
            rows.append(row | {"reason": str(error)})
    return pd.DataFrame(rows, columns=COLUMNS, dtype=object).fillna({"reason": ""}).assign(is_audited=True)


def _with_options_reordered(item: Any, dice: Random) -> dict[str, Any]:
    """The key stays put, since keys favour some places. A passage is left out: the question is cue enough."""
    options = list(item.options)
    if referring.labelled(item) or _have_a_natural_order(options) or len(options) > len(ascii_uppercase):
        raise NoDecoyError("its options have a natural order, which a model can find with no memory")
    places = [place for place, option in enumerate(options) if place + 1 != item.gold]
    places = [place for place in places if not referring.refers_by_place(options[place])]
    if len(places) < 2:
        raise NoDecoyError("it has fewer than two wrong options that can move")
    first, reordered = places[0], list(options)
    while reordered[first] == options[first]:
        for place, source in zip(places, dice.sample(places, len(places)), strict=True):
            reordered[place] = options[source]
    before = _laid_out(item.question, [*options[:first], ""]).rstrip()
    return {
        "text": _laid_out(item.question, options),
        "decoy": _laid_out(item.question, reordered),
        "details": [Detail(before, options[first], reordered[first])],
    }


def _have_a_natural_order(options: Sequence[str]) -> bool:
    """Numbers ascend, and options that are built from the same words follow a pattern."""
    words = [set(re.findall(r"\w+", option.casefold())) for option in options]
    uses = Counter(word for own in words for word in own)
    are_alike = any(2 * sum(uses[word] > 1 for word in own) >= len(own) for own in words)
    has_numbers = any(re.search(r"\d", option) for option in options)
    is_by_length = is_sorted(options, key=len, strict=True) or is_sorted(options, key=len, strict=True, reverse=True)
    return are_alike or has_numbers or is_by_length or is_sorted(options, key=str.casefold)


def _laid_out(question: str, options: Sequence[str]) -> str:
    lines = [f"{label}. {option}" for label, option in zip(ascii_uppercase, options, strict=False)]
    return "\n".join([question, *lines])


def _with_other_numbers(text: str, numbers_by_kind: dict[Hashable, list[Mention]], dice: Random) -> dict[str, Any]:
    """Each is drawn from the like numbers of the whole set, its own among them, so that a decoy is just as common."""
    taken = {mention.value for mention in mentions_in(text)}
    decoy = text
    details: list[Detail] = []
    for number in reversed(_free_numbers(text)):
        value = dice.choice(numbers_by_kind[_kind_of_number(text, number)]).value
        if value not in taken:
            taken.add(value)
            true = text[number.start : number.end]
            details.insert(0, Detail(text[: number.start].rstrip(), true, written(value, like=true)))
            decoy = decoy[: number.start] + details[0].decoy + decoy[number.end :]
    if not details:
        raise NoDecoyError("it has no number that can change, or each was drawn as it is")
    return {"text": text, "decoy": decoy, "details": details}


def _problem_text(problem: Any) -> str:
    return f"{problem.context}\n{problem.question}".strip()


def _free_numbers(text: str) -> list[Mention]:
    """Whole numbers in digits that stand once. One that opens the text has nothing before it to be recalled by."""
    mentions = mentions_in(text)
    uses = Counter(mention.value for mention in mentions)
    return [
        mention
        for mention in mentions
        if mention.is_free
        and uses[mention.value] == 1
        and text[: mention.start].strip("$ ")
        and text[mention.start : mention.end].replace(",", "").isdecimal()
    ]


def _kind_of_number(text: str, number: Mention) -> Hashable:
    """Like numbers are about as large and as round, and are all prices or none."""
    return int(log2(number.value)), roundness(number.value) >= 5, text[: number.start].endswith("$")
