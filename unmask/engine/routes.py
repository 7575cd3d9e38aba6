"""Where each model runs, and its identity and price, which are found out once."""

import asyncio
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from unmask.core.errors import IncompleteError, InputError
from unmask.core.files import fingerprint
from unmask.engine.pace import Pace
from unmask.models import Model, Reply, Request
from unmask.models.base import served_model
from unmask.models.batches import Batches
from unmask.models.prices import Price


class ClusterLostError(IncompleteError):
    """The scheduler or all the workers are gone."""


class Executor:
    """Runs models in this process. It is opened for one call, in that call's event loop."""

    def __init__(self, concurrency: int | None) -> None:
        self._concurrency = concurrency
        self._used: set[Model] = set()

    async def __aenter__(self) -> "Executor":
        return self

    async def __aexit__(self, *error: object) -> None:
        for model in self._used:
            await model.aclose()

    def slots(self, model: Model) -> int:
        """How many calls of `model` may be in flight."""
        return self._chosen_slots(model) or model.concurrency

    def batch_size(self, model: Model) -> int:
        return model.batch_size

    async def check(self, model: Model) -> None:
        await asyncio.to_thread(model.check)

    async def identity(self, model: Model) -> dict[str, Any]:
        return await asyncio.to_thread(model.identity)

    async def complete(self, model: Model, requests: Sequence[Request]) -> list[Reply]:
        self._used.add(model)
        return await model.acomplete(requests)

    def _chosen_slots(self, model: Model) -> int | None:
        # A model that takes batches already fills the machine, and --concurrency was meant for a service beside it.
        return None if model.batch_size > 1 else self._concurrency or model.options.concurrency


@dataclass
class Route:
    """What an engine has learned about one model. It outlasts a call."""

    model: Model
    identity: dict[str, Any]
    key: str
    highest_price: Price | None = None
    is_batched: bool = False
    is_checked: bool = False
    has_answered: bool = False
    stop_reason: str = ""  # the explanation, once it is
    most_in_flight: int = sys.maxsize  # lowered when the service has no room for so many at once
    served_models: set[str] = field(default_factory=set)  # the names under which the service has answered
    pace: Pace = field(default_factory=Pace)
    left_running: set[str] = field(default_factory=set)  # the tokens of batches that count as billed, uncollected

    @property
    def is_free(self) -> bool:
        return self.highest_price is not None and self.highest_price.is_free

    def price_now(self) -> Price | None:
        price = self.model.price()
        return price.halved() if price and self.is_batched else price

    def note_served_model(self, reply: Reply, *, is_stored: bool) -> None:
        """Stop when the service changes its model, so that the user can choose. The reply is paid for, and is kept."""
        name = served_model(reply.served_by)
        if name and self.served_models and name not in self.served_models and not is_stored:
            self.stop_reason = self.stop_reason or (
                f"{self.model.spec} was answered by {min(self.served_models)}, and now by {name}. To keep them apart, "
                "have the server serve one, or name one of them in the spec. The same command carries on with both, "
                "and the report then warns that its curve mixes two models."
            )
        if name:
            self.served_models.add(name)


class Routes:
    def __init__(self, *, is_capped: bool, batch: bool) -> None:
        self.known: dict[Model, Route] = {}
        self._is_capped, self._batch = is_capped, batch

    async def find(self, model: Model, executor: Executor) -> Route:
        if model not in self.known:
            identity = model.identity() if self.stays_here(model) else await executor.identity(model)
            self.add(model, identity)
        return self.known[model]

    def add(self, model: Model, identity: dict[str, object]) -> None:
        self.known[model] = Route(model, identity, fingerprint(identity))

    async def prepare(self, route: Route, executor: Executor) -> None:
        """Put off until a request must really be sent: stored replies need no key and no price."""
        if route.is_checked:
            return
        self.check_terms(route.model)
        if self.stays_here(route.model):
            route.model.check()
        else:
            await executor.check(route.model)
        route.highest_price = self.discounted(route.model, route.model.highest_price())
        route.is_batched = self.batches_of(route.model) is not None
        route.is_checked = True

    def check_terms(self, model: Model) -> None:
        """Refuse a model with which the run could cost more than the user expects."""
        if self._is_capped and model.answers_by != "rule" and model.price() is None:
            raise InputError(
                f"The price of {model.spec} is unknown, so --max-cost can't be kept. Give the model options "
                "input_price and output_price, in US dollars a million tokens (0 if it is free). For a deployment "
                "or an alias, the option model can name the real model instead."
            )
        if self._batch and not model.batches() and not _is_free(model):
            what = f"{model.spec} with the model option prompt_logprobs" if model.weighs_texts else model.spec
            raise InputError(f"--batch works with openai: and anthropic: models, not {what}. Run it separately.")

    def stays_here(self, model: Model) -> bool:
        """Rules and batches take no work that a cluster could share."""
        return model.answers_by == "rule" or self.batches_of(model) is not None

    def batches_of(self, model: Model) -> Batches | None:
        return model.batches() if self._batch and not _is_free(model) else None

    def discounted(self, model: Model, price: Price | None) -> Price | None:
        return price.halved() if price and self.batches_of(model) else price


def _is_free(model: Model) -> bool:
    price = model.price()
    return price is not None and price.is_free
