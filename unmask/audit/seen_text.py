"""Has the model seen this text? Does it come nearer to the published item than to a decoy?"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from math import nan
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import binom

from unmask.audit.decoys import NUMBERS, OPTIONS, Detail
from unmask.audit.verdicts import FEWEST_QUESTIONS, LEVEL, POWER, SEEN_TEXT, Finding, too_many_invalid
from unmask.core.workbench import fill_prompt, prompt_text
from unmask.models import Model, Reply, Request
from unmask.replies.plain import plain_reply

TEST = SEEN_TEXT
COLUMNS = ["model", "question_id", "kind", "nearer", "outcome", "reply", "reason", "is_audited"]
PUBLISHED, DECOY, NEITHER = "published", "decoy", "neither"
# With no memory, a model may still favour the published item so often, since people choose details that fit.
CHANCE_SHARE = {OPTIONS: 2 / 3, NUMBERS: 3 / 4}
NEEDS_DECOYS = (
    f"It takes {FEWEST_QUESTIONS} or more items with a decoy: wrong options in no natural order, or numbers in digits"
)
NEEDS_WRITER = "It writes no text, so it can't continue one."
_REPLY_TOKENS = {OPTIONS: 24, NUMBERS: 6}  # of a model that goes straight on from the text
_CHAT_REPLY_TOKENS = 200  # It may first repeat the text.
_NEAR_ENOUGH = 0.6  # of the words, in their order
_FEWEST_NEAR = 8  # With no memory, good guesses come near one or the other more often than this.
_WORD = re.compile(r"\d(?:[\d,.]*\d)?|[^\W\d]+")
_DECLINES = re.compile(
    r"(?i)\W*(?:(?:i'?m |i am )?sorry|i apologi|as an ai|i(?:'m| am)? (?:can'?t|cannot|un|do ?n|not))"
)


def requests(model: Model, item: Any) -> list[Request]:
    """A model that gives a text's probability weighs the two. Any other goes on from just before each detail."""
    if model.weighs_texts:
        return [Request.continuing("", choices=(item.decoy, item.text))]
    if model.continues_text:
        return [Request.continuing(detail.before, max_tokens=_REPLY_TOKENS[item.kind]) for detail in item.details]
    prompts = (fill_prompt(prompt_text("continue"), text=detail.before) for detail in item.details)
    return [Request.of(prompt, max_tokens=_CHAT_REPLY_TOKENS) for prompt in prompts]


def all_requests(models: Sequence[Model], decoys: pd.DataFrame) -> list[tuple[Model, Request]]:
    return [(model, request) for model, item in _pairs(models, decoys) for request in requests(model, item)]


def mark_replies(models: Sequence[Model], decoys: pd.DataFrame, replies: Sequence[Reply]) -> pd.DataFrame:
    """A row for each model and item: which of the two it came `nearer` to. `replies` answer `all_requests`."""
    rows, unread = [], iter(replies)
    for model, item in _pairs(models, decoys):
        own = [next(unread) for _ in requests(model, item)]
        row = {"model": model.spec, "question_id": item.question_id, "kind": item.kind, "is_audited": item.is_audited}
        if model.weighs_texts and own[0].status == "complete":  # An item that opens with "Sorry" is no refusal.
            nearer = {item.text: PUBLISHED, item.decoy: DECOY}.get(own[0].text, NEITHER)
            rows.append(row | {"outcome": "answered", "nearer": nearer})
        elif faulty := [reply for reply in own if _outcome(reply) != "answered"]:
            worst = next((reply for reply in faulty if reply.status == "failed"), faulty[0])
            rows.append(row | {"outcome": _outcome(worst), "reply": worst.text, "reason": worst.reason})
        else:
            lead = sum(map(_lead, item.details, own))
            said = "\n".join(f"[…] {plain_reply(reply.text)}" for reply in own)
            rows.append(row | {"outcome": "answered", "nearer": _side_of(lead), "reply": said})
    return pd.DataFrame(rows, columns=COLUMNS, dtype=object).fillna("").astype({"is_audited": bool})


def seen_text_p(published: int, decoy: int, kind: str) -> float:
    """Exact: the chance of so many published items among those on which the model came nearer to either."""
    return float(binom.sf(published - 1, published + decoy, CHANCE_SHARE[kind]))


def seen_text_test(model: str, marked: pd.DataFrame) -> Finding:
    """Against a fixed allowance. `marked` are this model's rows of the audited set."""
    finding = Finding(model=model, test=TEST, questions=len(marked))
    if len(marked) < FEWEST_QUESTIONS:
        return replace(finding, needed=f"{NEEDS_DECOYS}. There are {len(marked)}.")
    is_valid = marked["outcome"] == "answered"
    if too_many := too_many_invalid(is_valid, "requests to continue the text"):
        return replace(finding, needed=too_many)
    published, decoy = (int((marked["nearer"] == side).sum()) for side in (PUBLISHED, DECOY))
    kind = marked["kind"].iloc[0]
    details = "other numbers" if kind == NUMBERS else "the wrong options in another order"
    finding = replace(
        finding,
        measured=f"Of {len(marked):,} items, it came nearer to the published text on {published:,}, and to a decoy "
        f"with {details} on {decoy:,}. Chance may give the published text {CHANCE_SHARE[kind]:.0%} of those.",
    )
    if published + decoy < _FEWEST_NEAR:
        needed = "It may not be continuing the text at all: see continuations.csv. It takes a model that does."
        return replace(finding, needed=needed)
    return replace(
        finding,
        p=seen_text_p(published, decoy, kind),
        detectable=_least_found(int(is_valid.sum()), (published + decoy) / is_valid.sum(), kind),
        deciding={
            f"This model, {published:,} to {decoy:,}": 100 * published / (published + decoy),
            "Allowed to chance": 100 * CHANCE_SHARE[kind],
        },
    )


def _pairs(models: Sequence[Model], decoys: pd.DataFrame) -> Iterator[tuple[Model, Any]]:
    """The items of a reference set are only weighed."""
    items = list(decoys[decoys["reason"] == ""].itertuples())
    return ((model, item) for model in models for item in items if item.is_audited or model.weighs_texts)


def _outcome(reply: Reply) -> str:
    """Only a reply's first words count, so one that was cut is whole enough."""
    text = plain_reply(reply.text).replace("’", "'")
    if reply.status not in ("complete", "truncated") or (reply.status == "truncated" and not text):
        return reply.status
    return "refused" if _DECLINES.match(text) else "answered"


def _lead(detail: Detail, reply: Reply) -> int:
    """1 if the reply opens with the true detail, -1 if with the decoy's, and 0 if with neither."""
    said = _after_echo(_words(plain_reply(reply.text)), _words(detail.before))
    true, decoy = (
        SequenceMatcher(None, said[: len(words)], words).ratio() for words in map(_words, (detail.true, detail.decoy))
    )
    return int(np.sign(true - decoy)) if max(true, decoy) >= _NEAR_ENOUGH else 0


def _side_of(lead: int) -> str:
    if lead == 0:
        return NEITHER
    return PUBLISHED if lead > 0 else DECOY


def _after_echo(said: list[str], before: list[str]) -> list[str]:
    """A chat model may repeat the text, or its last words, before it goes on."""
    for count in range(min(len(said), len(before)), 0, -1):
        if said[:count] == before[-count:]:
            return said[count:]
    return said


def _words(text: str) -> list[str]:
    return [word.replace(",", "") for word in _WORD.findall(text.casefold())]


def _least_found(items: int, near_share: float, kind: str) -> float:
    """The share of items known by heart that would be found with `POWER`, if the model tosses a coin on the rest."""
    known = np.arange(items + 1)
    tossed = np.round((items - known) * near_share)
    needed = binom.isf(LEVEL, known + tossed, CHANCE_SHARE[kind]) + 1
    found = binom.sf(needed - known - 1, tossed, 0.5) >= POWER
    return float(known[found.argmax()] / items) if found.any() else nan
