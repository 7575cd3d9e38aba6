"""Runs a decoder without `generate`: a reply that ends gives its slot to the next, and a shared opening is read once.

Every text starts in column 0 of its slot, so a token's column is its position, and its padding lies in its future.
"""

import inspect
import math
import mmap
from collections.abc import Callable, Iterator, Sequence
from itertools import takewhile
from typing import Any

import numpy as np
import torch
import transformers

from helpers.models.local.backend import Order, Tokens
from helpers.models.local.batches import Batches, Row, is_out_of_memory, return_freed_memory

Update = Callable[[Any, tuple[int, int]], Any]  # from a layer's new keys or values, and their name, to all of them
_STEPS_BETWEEN_REFILLS = 8
_LEAST_SHARED = 16  # tokens


class _Cache(transformers.DynamicCache):
    def __init__(self, update: Update) -> None:
        super().__init__()
        self._update = update

    def update(self, keys: Any, values: Any, layer_idx: int, *_: Any, **__: Any) -> tuple[Any, Any]:
        return self._update(keys, (layer_idx, 0)), self._update(values, (layer_idx, 1))


class Slots(Batches):
    def __init__(self, model: Any, chosen_bytes: float | None = None) -> None:
        super().__init__(model, chosen_bytes)
        self._kinds = set(getattr(self._config, "layer_types", None) or ())
        # transformers renamed it within version 5.
        self._cache_name = "cache" if "cache" in inspect.signature(model.forward).parameters else "past_key_values"
        self._forget()

    def suits(self) -> bool:
        """Whether the model's only memory is attention that follows our masks and positions. That is also tried."""
        rotation = str(getattr(self._config, "rope_parameters", ""))  # some change with the longest text in the batch
        if (
            self._model.config.is_encoder_decoder
            or not self._model.is_backend_compatible()
            or self._kinds - {"full_attention", "sliding_attention"}
            or any(kind in rotation for kind in ("dynamic", "longrope"))
        ):
            return False
        try:
            return self._halving(self._agrees_with_one_pass)
        except Exception as error:  # a model may ask anything of its cache
            if is_out_of_memory(error):
                raise
            return False
        finally:
            self.rest()

    def _agrees_with_one_pass(self) -> bool:
        texts = [(5, 6, 7, 8, 9, 10), (11, 12, 13)]
        self._resize(len(texts), 8)
        list(self._read([text[:-1] for text in texts], first_slot=0))
        tokens, positions = self._padded([(text[-1], len(text) - 1) for text in texts]).T
        found = self._step(tokens, positions, len(texts[0])).float()
        right = torch.cat([self._model(self._padded([text])).logits[:, -1] for text in texts]).float()
        return bool(((found - right).std(-1) <= 0.1 * right.std(-1)).all())

    def _forget(self) -> None:
        self._rows: list[Row] = []  # in the first slots
        self._stored: dict[tuple[int, int], Any] = {}  # each is slots × heads × width × size
        self._slots = self._width = 0
        self._opening: Tokens = ()
        self._opening_states: dict[tuple[int, int], Any] = {}
        super()._forget()

    def _next_logits(self, prompts: Sequence[Tokens], starts: Sequence[Tokens]) -> np.ndarray:
        texts = [prompt + start for prompt, start in zip(prompts, starts, strict=True)]
        batches, logits = zip(*self._read(texts), strict=True)
        return np.asarray(torch.cat(logits)[np.argsort(np.concatenate(batches))].float().cpu())

    def _write(self, orders: list[Order]) -> None:
        self._close_gaps()
        if not orders:
            return
        self._refill(orders)
        rows = self._rows
        tokens = self._padded([(row.tokens[-1] if row.tokens else 0,) for row in rows])[:, 0]
        for _ in range(_STEPS_BETWEEN_REFILLS):
            if all(row.has_ended for row in rows):
                break
            positions = [len(row.order.prompt) + len(row.tokens) - 1 for row in rows]
            logits = self._step(tokens, torch.tensor(positions, device=self._device), max(positions) + 1)
            tokens = self._pick(rows, logits)

    def _close_gaps(self) -> None:
        """The last rows move into the slots of those that have ended."""
        kept = [slot for slot, row in enumerate(self._rows) if not row.has_ended and row.order.is_wanted()]
        gaps, moved = sorted(set(range(len(kept))) - set(kept)), [slot for slot in kept if slot >= len(kept)]
        if gaps:
            to, source = self._padded([tuple(gaps), tuple(moved)])
            for states in self._stored.values():
                states[to] = states[source]
        for gap, slot in zip(gaps, moved, strict=True):
            self._rows[gap] = self._rows[slot]
        del self._rows[len(kept) :]

    def _refill(self, orders: list[Order]) -> None:
        """The longest go first, so that neighbours are of like length and the slots can narrow."""
        width = max(order.length for order in orders)
        slots = min(len(orders), self._fitting(width))
        if (width > self._width or slots > self._slots) and len(self._rows) <= slots:
            self._resize(slots, width)
        self._rows_tried = self._slots
        if width > self._width:
            return  # until enough rows have ended to widen the slots
        begun = {row.order for row in self._rows}
        waiting = sorted((order for order in orders if order not in begun), key=lambda order: -len(order.prompt))
        if taken := waiting[: self._slots - len(self._rows)]:
            for batch, logits in self._read([order.prompt for order in taken], len(self._rows)):
                rows = [Row(taken[index], self._device) for index in batch]
                self._rows += rows
                self._pick(rows, logits)
                if self._device.type == "cpu":
                    return_freed_memory()

    def _resize(self, slots: int, width: int) -> None:
        self._rows_tried = slots
        for name, states in self._stored.items():
            self._stored[name] = _room_for(states, slots, width)
            kept = (slice(len(self._rows)), slice(None), slice(min(width, self._width)))
            self._stored[name][kept] = states[kept]
        self._slots, self._width = slots, width

    def _read(self, texts: Sequence[Tokens], first_slot: int | None = None) -> Iterator[tuple[list[int], Any]]:
        """Groups of texts, and the logits that follow them. With `first_slot`, they fill the slots in that order."""
        shared = self._read_opening(texts)

        def update(states: Any, name: tuple[int, int]) -> Any:
            if shared:
                opening = self._opening_states[name][:, :, :shared]
                states = torch.cat([opening.expand(len(states), -1, -1, -1), states], 2)
            if first_slot is not None:
                if name not in self._stored:
                    self._stored[name] = _room_for(states, self._slots, self._width)
                self._stored[name][first_slot : first_slot + len(states), :, : states.shape[2]] = states
            return states

        for batch in self._passes({index: len(text) - shared for index, text in enumerate(texts)}, shared):
            self._rows_tried = max(len(batch), self._slots)
            yield batch, self._pass([texts[index][shared:] for index in batch], shared, update)
            if first_slot is not None:
                first_slot += len(batch)

    def _read_opening(self, texts: Sequence[Tokens]) -> int:
        """How many of their first tokens the texts share with `_opening`, which is read anew if that is worth it."""
        common = _common([text[:-1] for text in texts])
        known = len(_common([common, self._opening]))
        if len(texts) > 1 and len(common) - known >= _LEAST_SHARED:
            self._opening, self._opening_states = (), {}
            self._pass([common], 0, lambda states, name: self._opening_states.setdefault(name, states))
            self._opening, known = common, len(common)
        return known if known >= _LEAST_SHARED else 0

    def _pass(self, texts: Sequence[Tokens], start: int, update: Update) -> Any:
        tokens, (rows, lasts) = (
            self._padded(texts),
            self._padded([(i, len(text) - 1) for i, text in enumerate(texts)]).T,
        )
        positions = torch.arange(start, end := start + tokens.shape[1], device=self._device)[None]
        # Only each text's last state goes to the vocabulary. Without a mask, transformers uses its quickest attention.
        head = self._model.get_output_embeddings()
        with head.register_forward_pre_hook(lambda _, given: given[0][rows, lasts, None]):
            return self._forward(tokens, positions, self._masks(positions, end) if start else None, update)

    def _step(self, tokens: Any, positions: Any, length: int) -> Any:
        slots = torch.arange(len(tokens), device=self._device)

        def update(states: Any, name: tuple[int, int]) -> Any:
            self._stored[name][slots, :, positions] = states[:, :, 0]
            return self._stored[name][: len(tokens), :, :length]

        return self._forward(tokens[:, None], positions[:, None], self._masks(positions[:, None], length), update)

    def _forward(self, tokens: Any, positions: Any, masks: Any, update: Update) -> Any:
        inputs = {"input_ids": tokens, "position_ids": positions, "attention_mask": masks}
        return self._model(**inputs, **{self._cache_name: _Cache(update)}, use_cache=True).logits[:, 0]

    def _masks(self, positions: Any, length: int) -> Any:
        # Attention would copy a mask in every layer, unless its rows start at multiples of 16.
        ages = positions[:, None, :, None] - torch.arange(length + -length % 16, device=self._device)
        dtype, window = self._model.dtype, getattr(self._config, "sliding_window", None)

        def mask(reach: int | None) -> Any:
            is_hidden = (ages < 0) | (ages >= (reach or length))
            return torch.zeros_like(ages, dtype=dtype).masked_fill_(is_hidden, torch.finfo(dtype).min)[..., :length]

        if "sliding_attention" in self._kinds:
            return {"full_attention": mask(None), "sliding_attention": mask(window)}
        return mask(None if self._kinds else window)


def _room_for(states: Any, slots: int, width: int) -> Any:
    shape = (slots, states.shape[1], width, states.shape[3])
    if states.device.type != "cpu":
        return states.new_zeros(shape)
    # Zeros straight from the system. On the heap, among what a pass holds briefly, they would leave gaps.
    pages = mmap.mmap(-1, math.prod(shape) * states.dtype.itemsize, access=mmap.ACCESS_COPY)
    return torch.frombuffer(pages, dtype=states.dtype).view(shape)


def _common(texts: Sequence[Tokens]) -> Tokens:
    pairs = zip(min(texts), max(texts), strict=False)  # all others lie between these two
    return tuple(token for token, _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
