"""The engine's public face."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from helpers.core.errors import IncompleteError
from helpers.core.files import fingerprint
from helpers.core.progress import progress
from helpers.engine.store import Store, request_key
from helpers.models import Model, PassingError, Reply, Request


class Engine:
    def __init__(
        self,
        store: Path,
        *,
        concurrency: int | None = None,
        max_cost: float | None = None,
        batch: bool = False,
        scheduler: str | None = None,
    ) -> None:
        self.stopped = ""
        self._path = Path(store)
        self._counts: dict[str, Counter[str]] = defaultdict(Counter)
        self._keys: dict[Model, str] = {}

    def check(self, model: Model) -> None:
        model.check()

    def identity(self, model: Model) -> dict[str, Any]:
        return model.identity()

    def ask(self, model: Model, requests: Sequence[Request], *, label: str = "Asking") -> list[Reply]:
        return self.ask_all(((model, request) for request in requests), total=len(requests), label=label)

    def ask_all(self, work: Iterable[tuple[Model, Request]], *, total: int, label: str = "Asking") -> list[Reply]:
        replies: list[Reply] = []
        work = iter(work)
        with closing(Store(self._path)) as store, progress(label=label, unit="requests", total=total) as bar:
            while chunk := list(islice(work, 32)):
                replies += self._ask_chunk(store, chunk)
                bar.update(len(chunk))
        return replies

    def estimate(self, work: Iterable[tuple[Model, Request]]) -> pd.DataFrame:
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        with closing(Store(self._path)) as store:
            for model, request in work:
                counts[model.spec].update(requests=1, stored=int(bool(store.get(self._key(model, request)))))
        return pd.DataFrame([{"model": spec, **count} for spec, count in counts.items()])

    def usage(self) -> dict[str, dict[str, Any]]:
        names = ("requests", "reused", "failed", "input_tokens", "output_tokens")
        return {
            spec: {**{name: count[name] for name in names}, "cost": None, "replies_cost": None}
            for spec, count in self._counts.items()
        }

    def require_complete(self, replies: Sequence[Reply]) -> None:
        if failed := [reply for reply in replies if reply.status == "failed"]:
            raise IncompleteError(f"{len(failed)} of {len(replies)} requests have no reply: {failed[0].reason}")

    def _key(self, model: Model, request: Request) -> bytes:
        if model not in self._keys:
            self._keys[model] = fingerprint(model.identity())
        return request_key(self._keys[model], request)

    def _ask_chunk(self, store: Store, chunk: list[tuple[Model, Request]]) -> list[Reply]:
        keys = [self._key(model, request) for model, request in chunk]
        known = {key: reply for key in keys if (reply := store.get(key))}
        missing: dict[Model, dict[bytes, Request]] = defaultdict(dict)
        for key, (model, request) in zip(keys, chunk, strict=True):
            self._counts[model.spec]["reused"] += key in known or key in missing[model]
            if key not in known:
                missing[model][key] = request
        for model, requests in missing.items():
            pairs = iter(requests.items())
            while call := dict(islice(pairs, model.batch_size)):
                fresh = dict(zip(call, self._send(model, list(call.values())), strict=True))
                store.put((key, reply) for key, reply in fresh.items() if reply.status != "failed")
                known |= fresh
        return [known[key] for key in keys]

    def _send(self, model: Model, requests: list[Request]) -> list[Reply]:
        try:
            with ThreadPoolExecutor(1) as thread:
                replies = thread.submit(asyncio.run, model.acomplete(requests)).result()
        except PassingError as error:
            replies = [Reply("failed", reason=str(error))] * len(requests)
        for reply in replies:
            self._counts[model.spec].update(
                requests=1,
                failed=int(reply.status == "failed"),
                input_tokens=reply.input_tokens or 0,
                output_tokens=reply.output_tokens or 0,
            )
        return replies
