"""The T5 family on CTranslate2, in int8."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import ctranslate2
import numpy as np

from helpers.models.base import Message
from helpers.models.local import runtime
from helpers.models.local.backend import T5_WINDOW, Generated, Order, Sampling, Tokens, plain_text
from helpers.models.local.checkpoint import Checkpoint

_AT_ONCE = 32


class T5Backend:
    window = T5_WINDOW
    hard_window = False
    reply_shares_window = False
    scored_at_once = _AT_ONCE

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._checkpoint = checkpoint
        self._tokenizer = checkpoint.tokenizer()
        self._end = checkpoint.config.get("eos_token_id", 1)

    def identity(self) -> dict[str, Any]:
        return runtime.identity()

    def fetch(self) -> None:
        runtime.converted(self._checkpoint)

    def round_trip(self, text: str) -> str | None:
        tokens = self.encode_choice(text)
        return None if self._tokenizer.token_to_id("<unk>") in tokens else self.decode(tokens)

    def encode_prompts(self, conversations: Sequence[Sequence[Message]]) -> list[Tokens]:
        return [tuple(self._tokenizer.encode(plain_text(messages)).ids) for messages in conversations]

    def encode_choice(self, choice: str) -> Tokens:
        return tuple(self._tokenizer.encode(choice, add_special_tokens=False).ids)

    def decode(self, tokens: Tokens) -> str:
        return str(self._tokenizer.decode(tokens))

    def next_logits(self, prompts: Sequence[Tokens], starts: Sequence[Tokens]) -> np.ndarray:
        rows: dict[int, np.ndarray] = {}
        for depth in {len(start) for start in starts}:
            level = [index for index, start in enumerate(starts) if len(start) == depth]
            results = self._translate(
                [prompts[index] for index in level],
                depth + 1,
                target_prefix=[self._pieces(starts[index]) for index in level] if depth else None,
                return_logits_vocab=True,
            )
            rows |= {
                index: runtime.as_array(result.logits[0][-1]) for index, result in zip(level, results, strict=True)
            }
        return np.stack([rows[index] for index in range(len(prompts))])

    def write(self, orders: Sequence[Order]) -> None:
        first = orders[0]
        if first.sampling:  # CTranslate2 has one seed for all, so a batch would shape its replies
            first.finish(self._sample(first.prompt, first.cap, first.sampling))
            return
        alike = [order for order in orders if order.cap == first.cap][:_AT_ONCE]
        for order, result in zip(alike, self._translate([order.prompt for order in alike], first.cap), strict=True):
            order.finish(self._generated(result))

    def rest(self) -> None:
        """CTranslate2 keeps nothing between batches."""

    def _sample(self, prompt: Tokens, cap: int, sampling: Sampling) -> Generated:
        ctranslate2.set_random_seed(sampling.seed)
        (result,) = self._translate(
            [prompt], cap, sampling_topk=0, sampling_topp=sampling.top_p, sampling_temperature=sampling.temperature
        )
        return self._generated(result)

    @cached_property
    def _translator(self) -> runtime.Runner:
        return runtime.Runner(ctranslate2.Translator, self._checkpoint)

    def _translate(self, prompts: Sequence[Tokens], cap: int, **settings: Any) -> list[Any]:
        return self._translator.translate(
            [self._pieces(prompt) for prompt in prompts],
            beam_size=1,
            max_input_length=0,  # the default would cut prompts at 1,024 tokens
            min_decoding_length=0,
            max_decoding_length=cap,
            return_end_token=True,
            **settings,
        )

    def _pieces(self, tokens: Tokens) -> list[str]:
        return [str(self._tokenizer.id_to_token(token)) for token in tokens]

    def _generated(self, result: Any) -> Generated:
        tokens = [self._tokenizer.token_to_id(piece) for piece in result.hypotheses[0]]
        # The padding of the embedding table has no id, and no text.
        return Generated(tuple(token for token in tokens if token not in (None, self._end)), self._end in tokens)
