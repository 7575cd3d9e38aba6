"""Runs any model of transformers in batches that fit in memory, through its own `generate`."""

import ctypes
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np
import torch
import transformers
from torch.nn.attention import SDPBackend, sdpa_kernel

from helpers.models.local.backend import Generated, Order, Tokens

Result = TypeVar("Result")
_MOST_ROWS = {"cpu": 32, "mps": 64, "cuda": 1024}
_PASS_TOKENS = {"cpu": 512, "mps": 4096, "cuda": 32768}  # of prompts read in one pass; more is no quicker
_SHARE_OF_FREE = 0.75  # the rest is for what a pass holds briefly
_CPU_BYTES = 1_500_000_000  # a fixed sum, since a system that runs out ends the process and raises nothing
_BYTES_A_LOGIT = 32  # sampling keeps several copies
# cuDNN's attention makes a plan for each new length, which takes longer than the step itself.
_ATTENTION = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


def is_out_of_memory(error: Exception) -> bool:
    return any(sign in str(error) for sign in ("out of memory", "ALLOC_FAILED", "can't allocate memory"))


def return_freed_memory() -> None:
    """glibc keeps the gaps that tensors leave on its heap, which can come to a gigabyte."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


class Row:
    """A reply as it is written."""

    def __init__(self, order: Order, device: Any) -> None:
        self.order = order
        self.tokens: list[int] = []
        self.has_ended = False
        self.draws = order.sampling and torch.Generator(device).manual_seed(order.sampling.seed)

    def add(self, token: int, ends: frozenset[int]) -> None:
        if token >= 0 and token not in ends:
            self.tokens.append(token)
        if token < 0 or token in ends or len(self.tokens) == self.order.cap:
            self.has_ended = True
            self.order.finish(Generated(tuple(self.tokens), token in ends) if token >= 0 else None)


class Batches:
    def __init__(self, model: Any, chosen_bytes: float | None = None) -> None:
        self._model, self._device, self._chosen_bytes = model, model.device, chosen_bytes
        self._config = model.config.get_text_config()
        self._ends = frozenset(model.generation_config.eos_token_id or ())
        self._most_rows = _MOST_ROWS[self._device.type]
        self._rows_tried = 1
        self._bytes = 0.0

    def next_logits(self, prompts: Sequence[Tokens], starts: Sequence[Tokens]) -> np.ndarray:
        return self._halving(lambda: self._next_logits(prompts, starts))

    def write(self, orders: Sequence[Order]) -> None:
        self._halving(lambda: self._write([order for order in orders if order.is_wanted()]))

    def rest(self) -> None:
        self._forget()
        self._most_rows = _MOST_ROWS[self._device.type]

    def _forget(self) -> None:
        self._bytes = 0
        if self._device.type == "cuda":
            torch.cuda.empty_cache()

    def _halving(self, work: Callable[[], Result]) -> Result:
        """Replies that were cut short by a lack of memory start again, from the same seeds."""
        while True:
            try:
                with torch.inference_mode(), sdpa_kernel(_ATTENTION):
                    return work()
            except RuntimeError as error:
                if self._rows_tried == 1 or not is_out_of_memory(error):
                    raise
            self._most_rows = self._rows_tried // 2
            self._forget()

    def _fitting(self, length: int) -> int:
        """How many texts of this many tokens may be worked on at once."""
        config = self._config
        heads = getattr(config, "num_attention_heads", None) or 1
        width = getattr(config, "head_dim", None) or getattr(config, "hidden_size", 4096) // heads
        layer = 2 * (getattr(config, "num_key_value_heads", None) or heads) * width * self._model.dtype.itemsize
        row = length * layer * (getattr(config, "num_hidden_layers", 32) + 1) + config.vocab_size * _BYTES_A_LOGIT
        self._bytes = self._bytes or self._chosen_bytes or _usable_bytes(self._device.type)
        return int(max(1, min(self._most_rows, self._bytes // row)))

    def _passes(self, lengths: dict[int, int], read: int = 0) -> Iterator[list[int]]:
        """The keys of `lengths` in groups of like length. Each text has `read` more tokens, which need no reading."""
        waiting = sorted(lengths, key=lambda index: -lengths[index])
        while waiting:
            longest = lengths[waiting[0]]
            size = min(self._fitting(read + longest), max(1, _PASS_TOKENS[self._device.type] // longest))
            yield waiting[:size]
            del waiting[:size]

    def _next_logits(self, prompts: Sequence[Tokens], starts: Sequence[Tokens]) -> np.ndarray:
        rows: dict[int, np.ndarray] = {}
        for depth in {len(start) for start in starts}:
            lengths = {index: len(prompts[index]) + depth for index, start in enumerate(starts) if len(start) == depth}
            for batch in self._passes(lengths):
                output = self._generate([prompts[i] for i in batch], [starts[i] for i in batch], 1, output_logits=True)
                rows.update(zip(batch, output.logits[0].float().cpu().numpy(), strict=True))
        return np.stack([rows[index] for index in range(len(prompts))])

    def _write(self, orders: list[Order]) -> None:
        if not orders:
            return
        first = max(orders, key=lambda order: len(order.prompt))
        alike = sorted((order for order in orders if order.cap == first.cap), key=lambda order: -len(order.prompt))
        rows = [Row(order, self._device) for order in alike[: self._fitting(first.length)]]

        def pick(_: Any, logits: Any) -> Any:
            return torch.zeros_like(logits).scatter_(1, self._pick(rows, logits)[:, None], 1)

        def have_ended(*_: Any, **__: Any) -> Any:
            return torch.tensor([row.has_ended or not row.order.is_wanted() for row in rows], device=self._device)

        steering = {"logits_processor": [pick], "stopping_criteria": [have_ended]}
        self._generate([row.order.prompt for row in rows], [()] * len(rows), first.cap, **steering)

    def _pick(self, rows: Sequence[Row], logits: Any) -> Any:
        """The next token of each row, which is added to it. A draw depends on the row's seed, not on its batch."""
        scores = logits.float()
        if sampling := rows[0].order.sampling:
            scores = scores / sampling.temperature
            if sampling.top_p < 1:
                scores = transformers.TopPLogitsWarper(sampling.top_p)(None, scores)
            # The least wait wins, as in `torch.multinomial`, which takes only one generator.
            waits = torch.empty_like(scores)
            for row, own in zip(rows, waits, strict=True):
                own.exponential_(generator=row.draws)
            scores = scores.softmax(-1) / waits
        best, tokens = scores.max(-1)
        is_sound = ~best.isnan() if sampling else best.isfinite()
        for row, token in zip(rows, tokens.where(is_sound, -1).tolist(), strict=True):
            if not row.has_ended:
                row.add(token, self._ends)
        return tokens

    def _generate(self, prompts: Sequence[Tokens], starts: Sequence[Tokens], cap: int, **settings: Any) -> Any:
        self._rows_tried = len(prompts)
        defaults, is_pair = self._model.generation_config, self._model.config.is_encoder_decoder
        if is_pair:
            settings["decoder_input_ids"] = self._padded([(defaults.decoder_start_token_id, *each) for each in starts])
        else:
            prompts = [prompt + start for prompt, start in zip(prompts, starts, strict=True)]
        side = "right" if is_pair else "left"  # so that every reply starts in the same column
        return self._model.generate(
            input_ids=self._padded(prompts, side, defaults.pad_token_id),
            attention_mask=self._padded([(1,) * len(prompt) for prompt in prompts], side),
            max_new_tokens=cap,
            return_dict_in_generate=True,
            **settings,
        )

    def _padded(self, rows: Sequence[Tokens], side: str = "right", filler: int = 0) -> Any:
        table = np.full((len(rows), max(map(len, rows))), filler, np.int64)
        for line, row in zip(table, rows, strict=True):
            start = len(line) - len(row) if side == "left" else 0
            line[start : start + len(row)] = row
        return torch.from_numpy(table).to(self._device)


def _usable_bytes(device: str) -> int:
    if device == "cuda":
        free = torch.cuda.mem_get_info()[0] + torch.cuda.memory_reserved() - torch.cuda.memory_allocated()
    elif device == "mps":
        free = torch.mps.recommended_max_memory() - torch.mps.current_allocated_memory()
    else:
        return _CPU_BYTES
    return int(free * _SHARE_OF_FREE)
