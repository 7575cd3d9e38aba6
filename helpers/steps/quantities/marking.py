"""Which values are right, and whether a wrong one is a first error or follows from an earlier one."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from helpers.datasets.problems.amounts import Amount, agrees, exact
from helpers.datasets.problems.formulas import FormulaError, evaluate, names_in
from helpers.datasets.problems.keys import Key

# first:    wrong, though no value that it is worked from is wrong
# follows:  wrong, but what its formula gives from the reply's own earlier values
# further:  worked from a wrong value, and not what the formula gives from that either
# untraced: wrong after an earlier error, with no formula in the key to tell the two apart
Error = Literal["", "first", "follows", "further", "untraced"]


class Mark(NamedTuple):
    key: Key
    amount: Amount | None
    correct: bool
    error: Error


def mark(amounts: Mapping[str, Amount], keys: Sequence[Key]) -> Iterator[Mark]:
    """One mark for each key, in order. Where the reply gives an earlier quantity no value, its key stands in."""
    true = {key["name"]: exact(key["value"]) for key in keys}
    wrong: dict[str, Amount] = {}
    for key in keys:
        amount = amounts.get(key["name"])
        if amount and amount.is_percentage and agrees(amount.times(100), true[key["name"]]):
            amount = amount.times(100)  # the key counts in per cent
        if amount is None or agrees(amount, true[key["name"]]):
            yield Mark(key, amount, amount is not None, "")
        else:
            yield Mark(key, amount, False, _error(key, amount, true, wrong))
            wrong[key["name"]] = amount


def _error(key: Key, amount: Amount, true: Mapping[str, Amount], wrong: Mapping[str, Amount]) -> Error:
    if "formula" not in key:
        return "untraced" if wrong else "first"
    if wrong.keys().isdisjoint(names_in(key["formula"])):
        return "first"
    own = {**{name: exact(value) for name, value in key.get("given", {}).items()}, **true, **wrong}
    try:
        expected = evaluate(key["formula"], {name: known.value for name, known in own.items()})
    except FormulaError:  # such as a division by the reply's own zero
        return "further"
    return "follows" if agrees(amount, exact(expected)) else "further"
