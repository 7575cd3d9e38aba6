"""What a run would send and cost, worked out without sending anything."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from statistics import fmean

import pandas as pd

from unmask.engine.call import Conversation, Work
from unmask.engine.ledger import most_input_tokens, worst_cost
from unmask.engine.routes import Executor, Route, Routes
from unmask.engine.store import Store, request_key
from unmask.models import Model, Reply, Request
from unmask.models.prices import FREE

COLUMNS = ("model", "requests", "repeats", "stored", "to_send", "input_tokens", "output_tokens", "cost", "most_cost")
REPLY_GUESS = 150
THINKING_GUESS = 1000
FOLLOWED_UP_GUESS = 0.1  # the share of replies that need a follow-up, until some are stored
_ANSWER_GUESS = 10
_CUT_REPLY = Reply("truncated", "...")
_COUNTED_IN_FULL = 1000  # after so many prompts, a sample gives the tokens in a character
_SAMPLE_EVERY = 47
_PIECE = re.compile(r"[A-Za-z]{1,10}|\d{1,3}|[!-/:-@\[-`{-~]{1,2}|\n+|\S")


def count_tokens(text: str) -> int:
    """A tokenizer's count, roughly. A quarter of the characters is far too few for text that is full of codes."""
    return len(_PIECE.findall(text))


@dataclass
class _ModelCounts:
    requests: int = 0
    repeats: int = 0
    stored: int = 0
    to_send: int = 0
    characters: int = 0
    sampled_characters: int = 0
    sampled_tokens: int = 0
    most_input: int = 0
    most_output: int = 0
    most_follow_ups: int = 0  # of the requests to send, those that may get one
    followed_up: list[bool] = field(default_factory=list)  # for each stored reply that might have
    known_outputs: list[int] = field(default_factory=list)
    waiting: set[bytes] = field(default_factory=set)  # in a batch that is already out

    def add_to_send(self, model: Model, request: Request) -> None:
        self.to_send += 1
        text = "".join(f"<|{role}|>\n{content}" for role, content in request.messages)
        text += "".join(request.texts_to_weigh)
        text += json.dumps(request.schema, default=dict) if request.schema else ""
        self.characters += len(text)
        if self.to_send <= _COUNTED_IN_FULL or self.to_send % _SAMPLE_EVERY == 0:
            weight = 1 if self.to_send <= _COUNTED_IN_FULL else _SAMPLE_EVERY
            self.sampled_characters += len(text) * weight
            self.sampled_tokens += count_tokens(text) * weight
        self._add_to_most(model, request)

    def allow_for_follow_up(self, conversation: Conversation) -> None:
        """At most, its reply reaches the cap and is sent back whole."""
        if request := conversation.follow_up(_CUT_REPLY):
            self.most_follow_ups += 1
            self.most_input += conversation.model.reply_cap(conversation.request)
            self._add_to_most(conversation.model, request)

    def _add_to_most(self, model: Model, request: Request) -> None:
        self.most_input += most_input_tokens(request)
        self.most_output += model.reply_cap(request) if model.answers_by == "generating" else 0

    def row(self, model: Model, routes: Routes) -> tuple[object, ...]:
        prompt_tokens = self.characters * self.sampled_tokens / max(self.sampled_characters, 1)
        guess = REPLY_GUESS + THINKING_GUESS if model.reasons else REPLY_GUESS
        reply = fmean(self.known_outputs) if self.known_outputs else guess
        follow_ups = self.most_follow_ups * (fmean(self.followed_up) if self.followed_up else FOLLOWED_UP_GUESS)
        input_tokens = round(prompt_tokens + follow_ups * (prompt_tokens / max(self.to_send, 1) + reply))
        output_tokens = min(round(reply * self.to_send + follow_ups * _ANSWER_GUESS), self.most_output)
        price = routes.discounted(model, model.price()) if self.to_send else FREE
        highest = routes.discounted(model, model.highest_price()) if self.to_send else FREE
        cost = price.of(input_tokens, output_tokens) if price else None
        most_cost = worst_cost(highest, self.most_input, self.most_output) if highest else None
        requests = (self.requests, self.repeats, self.stored, self.to_send)
        return (model.spec, *requests, input_tokens, output_tokens, cost, most_cost)


async def estimate(work: Iterable[Work], routes: Routes, executor: Executor, store: Store) -> pd.DataFrame:
    counts_by_model: dict[Model, _ModelCounts] = {}
    seen: set[bytes] = set()
    for asked in work:
        model, request = asked
        route = None if model.answers_by == "rule" else await routes.find(model, executor)
        if model not in counts_by_model:
            batches = store.open_batches(route.key) if route else []
            counts_by_model[model] = _ModelCounts(waiting={key for batch in batches for key in batch.keys})
        counts = counts_by_model[model]
        counts.requests += 1
        if not route:
            continue
        sent_before, reply = counts.to_send, _count(counts, route, request, store, seen)
        if isinstance(asked, Conversation) and reply:
            follow_up = asked.follow_up(reply)
            counts.followed_up.append(follow_up is not None)
            if follow_up:
                counts.requests += 1
                _count(counts, route, follow_up, store, seen)
        elif isinstance(asked, Conversation) and counts.to_send > sent_before:
            counts.allow_for_follow_up(asked)
    rows = [counts.row(model, routes) for model, counts in counts_by_model.items()]
    return pd.DataFrame(rows, columns=list(COLUMNS)).astype({"cost": float, "most_cost": float})


def _count(counts: _ModelCounts, route: Route, request: Request, store: Store, seen: set[bytes]) -> Reply | None:
    """Gives the reply, if it is stored."""
    key = request_key(route.key, request)
    if priced := store.get(key):
        counts.stored += 1
        if priced.reply.output_tokens and not request.is_follow_up:
            counts.known_outputs.append(priced.reply.output_tokens)
        return priced.reply
    if key in counts.waiting:
        counts.stored += 1
    elif key in seen:
        counts.repeats += 1
    else:
        seen.add(key)
        counts.add_to_send(route.model, request)
    return None


def describe_estimate(table: pd.DataFrame) -> str:
    if table.empty:
        return "There is nothing to ask."
    shown = table.copy()
    for column in COLUMNS[1:-2]:
        shown[column] = table[column].map("{:,}".format)
    for column in COLUMNS[-2:]:
        shown[column] = table[column].map(_dollars)
    shown.columns = [name.replace("most_cost", "at most").replace("_", " ") for name in shown.columns]
    lines = [shown.to_string(index=False)]
    if table.cost.isna().any():
        lines.append("A price is unknown. The model options input_price and output_price supply it.")
    elif len(table) > 1:
        lines.append(f"In all: {_dollars(table.cost.sum())}, and at most {_dollars(table.most_cost.sum())}.")
    lines.append(
        "Tokens and cost are estimates for what is left to send, with its follow-ups. "
        '"At most" has every reply reach its cap.'
    )
    return "\n".join(lines)


def _dollars(amount: float) -> str:
    if pd.isna(amount):
        return "unknown"
    return f"${amount:,.2f}" if amount >= 0.1 or amount == 0 else f"${max(amount, 0.0001):.4f}"
