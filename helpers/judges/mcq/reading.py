"""The rating in a reply, read strictly: what could mean two things, or is off the scale, is no rating."""

import re
from collections.abc import Collection

from helpers.core.replies import json_objects, without_thinking

# "The correct answer is 2" speaks of the question, not of its rating.
_NAMES = r"rating|evaluation|evaluation key|(?<!correct )(?<!right )(?<!keyed )(?<!marked )answer|score|verdict|label"
_NUMBER = r"([-−]?\d+(?:[.,]\d+)?)"
# What may follow a rating: the end of the line, or a mark that sets off the scale's words. Not "2 of the options".
_ENDS = r"(?=[ \t]*(?:$|[:;,!(]|[.)\]](?!\d)|[-–—=][ \t]*[^\d\s]))"
_LEADING = re.compile(rf"^[ \t(\[]*(?:option[ \t]*)?{_NUMBER}{_ENDS}", re.IGNORECASE | re.MULTILINE)
_STATED = re.compile(
    rf"(?:\b(?:{_NAMES})(?:[ \t]+(?:is|of|would be))?|\bI(?: would|'d)? rate (?:it|this|(?:this|the) question)(?: as)?)"
    rf"[\s:=(\[]*(?:an? )?(?:option[ \t]*)?{_NUMBER}{_ENDS}",
    re.IGNORECASE | re.MULTILINE,
)
_SECOND_THOUGHT = re.compile(
    r"[\s.,;:()\]]*(?:(?:or|and|to|maybe|perhaps|possibly|but|no|wait|actually|rather|option)\b[\s,]*)*(\d+)\b(?! \w)",
    re.IGNORECASE,
)
_ALTERNATIVE = re.compile(
    r"\bor (?:maybe |perhaps |possibly )?(?:option )?\d+[ \t]*(?:$|[:.(])", re.IGNORECASE | re.MULTILINE
)


def read_rating(reply: str, scale: Collection[int]) -> int | None:
    """The one rating that the reply opens with, closes with on a line of its own, or names as its rating."""
    text = without_thinking(reply)
    given = {
        str(value).strip()
        for _, _, found in json_objects(text)
        for name, value in found.items()
        if re.fullmatch(_NAMES, name, re.IGNORECASE)
    }
    numbers = {re.sub(r"\.0+$", "", number) for number in given or _in_prose(text)}
    return next((rating for rating in scale if numbers == {str(rating)}), None)


def _in_prose(marked_up: str) -> set[str]:
    text = re.sub(r"\\boxed|</?[a-z]+>|[*_`#$\"“”{}]|(?<!\w)'|'(?!\w)", "", marked_up).strip()
    leading, stated = list(_LEADING.finditer(text)), list(_STATED.finditer(text))
    if not stated and leading and leading[0].start() > 0 and "\n" in text[leading[0].end() :]:
        return set()  # an item in the middle of the reasoning
    if stated and len(leading) > 1:  # a numbered list of reasons, unless an item is a bare number
        leading = [found for found in leading if not text[found.end() :].partition("\n")[0].strip(" .")]
    numbers = {found[1] for found in leading + stated}
    for found in leading + stated:
        rest = text[found.end() :].partition("\n")[0]
        if _SECOND_THOUGHT.match(rest) or _ALTERNATIVE.search(rest):
            return set()
    return numbers
