"""What every reader of a model's reply needs first: its thinking removed and its JSON found."""

import json
import re
from collections.abc import Iterator
from typing import Any

_TAG = r"(?:think|thinking|thought|reasoning)"
_THINKING = re.compile(rf"<{_TAG}>.*?(?:</{_TAG}>|\Z)", re.DOTALL | re.IGNORECASE)
_CLOSING_TAG = re.compile(rf"</{_TAG}>", re.IGNORECASE)
_DECODER = json.JSONDecoder(strict=False)  # models put real line breaks inside strings


def without_thinking(reply: str) -> str:
    """Some chat templates open the thinking block themselves, so a reply may hold only its closing tag."""
    return _CLOSING_TAG.split(_THINKING.sub("", reply))[-1].strip()


def json_objects(text: str) -> Iterator[tuple[int, int, dict[str, Any]]]:
    """The start, end and value of each outermost JSON object, whatever prose or code fence is round it."""
    end = 0
    for opening in re.finditer(r'\{\s*"', text):
        if opening.start() < end:
            continue
        try:
            value, end = _DECODER.raw_decode(text, opening.start())
        except (ValueError, RecursionError):
            continue
        yield opening.start(), end, value
