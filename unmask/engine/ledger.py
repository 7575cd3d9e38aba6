"""The count of requests, tokens and dollars, and the cap on the last."""

import json
import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from unmask.core.workbench import environment
from unmask.engine.store import PricedReply
from unmask.models import Model, PassingError, RejectedError, Reply, Request
from unmask.models.prices import Price

_FRAMING_TOKENS = 16  # a generous allowance for the chat template round each message
_THINKING_MARKS = {"<think>": "</think>", "[THINK]": "[/THINK]", "<|channel>thought": "<channel|>"}
_TOTALS = "UNMASK_SPENDING"  # names the file in which a command and its kernels keep their totals


@contextmanager
def one_cap() -> Iterator[None]:
    """Within this block, every engine of this process and of its kernels counts what the others have spent."""
    with TemporaryDirectory(prefix="unmask-") as scratch:
        totals = Path(scratch) / "spending.json"
        totals.write_text("[0, 0, {}]")
        with environment(_TOTALS, os.environ.get(_TOTALS) or str(totals)):
            yield


@dataclass
class Account:
    """One model's part of `Engine.usage`."""

    requests: int = 0
    reused: int = 0
    failed: int = 0
    retries: int = 0
    showed_thinking: int = 0  # of the replies used; some services hide it
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = 0.0
    replies_cost: float | None = 0.0
    price: Price | None = None
    served_by: Counter[str] = field(default_factory=Counter)
    left_out: Counter[str] = field(default_factory=Counter)

    def as_dict(self) -> dict[str, Any]:
        return vars(self) | {
            "cost": _rounded(self.cost),
            "replies_cost": _rounded(self.replies_cost),
            "price": self.price._asdict() if self.price else None,
            "served_by": dict(self.served_by),
            "left_out": dict(self.left_out),
        }


class Ledger:
    """A request holds its worst cost while it is in flight, so the cap can't be passed.

    Where a service has billed more than a reply cap allows, the worst is taken to be twice that bill.
    """

    def __init__(self, cap: float | None) -> None:
        self.cap = cap
        self.accounts: defaultdict[str, Account] = defaultdict(Account)
        self.cap_reached = ""  # the explanation, once it is
        self.spent = 0.0
        self._maybe_billed = 0.0  # what may have been billed where no tokens were counted, as for a timeout
        self._held = 0.0
        self._highest_bills: dict[str, float] = {}  # by model: the highest cost that was above its supposed worst
        self._counted: set[bytes] = set()

    @contextmanager
    def shared(self) -> Iterator[None]:
        """Start from the command's totals, and leave them for its next stage."""
        if totals := os.environ.get(_TOTALS):
            self.spent, self._maybe_billed, self._highest_bills = json.loads(Path(totals).read_text())
        try:
            yield
        finally:
            if totals:
                Path(totals).write_text(json.dumps([self.spent, self._maybe_billed + self._held, self._highest_bills]))

    def worst_cost(self, model: Model, price: Price | None, request: Request) -> float:
        if self.cap is None or price is None or price.is_free:
            return 0
        supposed = worst_cost(price, most_input_tokens(request), model.reply_cap(request))
        return max(supposed, 2 * self._highest_bills.get(model.spec, 0))

    def hold(self, amount: float, *, regardless: bool = False) -> bool:
        """Set `amount` aside if it fits now. If it never will, the cap is reached."""
        if amount and self.cap is not None and not regardless:
            used = self.spent + self._maybe_billed
            if used + amount > self.cap and not self.cap_reached:
                besides = ""
                if self._maybe_billed:
                    besides = f", up to ${self._maybe_billed:,.4f} may have been billed besides,"
                self.cap_reached = (
                    f"The cost cap of ${self.cap:,g} was reached: ${self.spent:,.4f} is spent{besides} and the next "
                    f"request could cost ${amount:,.4f}. Raise --max-cost, or lower the model option max_tokens."
                )
            if self.cap_reached or used + self._held + amount > self.cap:
                return False
        self._held += amount
        return True

    def release(self, amount: float) -> None:
        self._held = 0.0 if self._held - amount < 1e-12 else self._held - amount

    def count_possible_bill(self, amount: float) -> None:
        """Count against the cap what may have been billed."""
        self._maybe_billed += amount

    def charge(self, spec: str, price: Price | None, reply: Reply, worst: float) -> PricedReply:
        """Enter a reply that has just arrived, or the tokens that were counted for a fault."""
        account, cost = self.accounts[spec], _cost_of(reply, price)
        account.price = price
        account.input_tokens += reply.input_tokens or 0
        account.output_tokens += reply.output_tokens or 0
        account.cost = _sum(account.cost, cost)
        self.spent += cost or 0
        if cost is None:
            self.count_possible_bill(worst)
        elif worst and cost > worst * (1 + 1e-9):  # some services think beyond the reply cap
            self._highest_bills[spec] = max(cost, self._highest_bills.get(spec, 0))
        return PricedReply(reply, cost)

    def charge_fault(self, spec: str, price: Price | None, fault: PassingError | RejectedError, worst: float) -> None:
        if fault.usage:
            self.charge(spec, price, fault.usage, worst)
        elif fault.maybe_billed:
            self.count_possible_bill(worst)

    def count_use(self, spec: str, key: bytes, priced: PricedReply, times: int = 1) -> None:
        """Enter a reply that is returned to the caller, new or stored. Its cost counts once."""
        account, reply = self.accounts[spec], priced.reply
        if reply.served_by:
            account.served_by[reply.served_by] += times
        if _shows_thinking(reply):
            account.showed_thinking += times
        for name in reply.left_out:
            account.left_out[name] += times
        if priced.cost is None:
            account.replies_cost = None
        elif priced.cost and key not in self._counted:
            self._counted.add(key)
            account.replies_cost = _sum(account.replies_cost, priced.cost)


def most_input_tokens(request: Request) -> int:
    """No token is shorter than a byte."""
    schema = len(json.dumps(request.schema, default=dict)) if request.schema else 0
    texts = request.texts_to_weigh or [text for _, text in request.messages]
    return schema + sum(len(text.encode(errors="replace")) + _FRAMING_TOKENS for text in texts)


def worst_cost(price: Price, input_tokens: int, output_tokens: int) -> float:
    return max(price.of(input_tokens, output_tokens), price.of(input_tokens, output_tokens, cache_write=input_tokens))


def _shows_thinking(reply: Reply) -> bool:
    """A server with no reasoning parser leaves it in the text, where the chat template may have opened it."""
    for opening, closing in _THINKING_MARKS.items():
        if closing in reply.text:
            return bool(reply.text.partition(closing)[0].replace(opening, "").strip())
    return bool(reply.thinking.strip()) or reply.text.lstrip().startswith(tuple(_THINKING_MARKS))


def _cost_of(reply: Reply, price: Price | None) -> float | None:
    if price is None:
        return None
    if price.is_free:
        return 0.0
    if reply.input_tokens is None or reply.output_tokens is None:
        return None
    return price.of(reply.input_tokens, reply.output_tokens, reply.cache_read_tokens, reply.cache_write_tokens)


def _sum(total: float | None, cost: float | None) -> float | None:
    return None if total is None or cost is None else total + cost


def _rounded(dollars: float | None) -> float | None:
    return None if dollars is None else round(dollars, 9)
