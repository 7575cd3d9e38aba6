"""What a library must do to run a local model. Prompts and replies are token ids here."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from helpers.models.base import Message

Tokens = tuple[int, ...]
# T5's positions are relative, so no length breaks it, but time and memory grow with the length's square.
T5_WINDOW = 2048


class Sampling(NamedTuple):
    temperature: float
    top_p: float
    seed: int


class Generated(NamedTuple):
    tokens: Tokens  # without the end token
    finished: bool


class Backend(Protocol):
    """Only `next_logits` and `generate` load the weights."""

    window: int  # the most tokens in a prompt, unless the user says otherwise
    hard_window: bool  # whether the model can go no further
    reply_shares_window: bool

    def identity(self) -> dict[str, Any]: ...

    def fetch(self) -> None:
        """Have the weights on disk."""

    def round_trip(self, text: str) -> str | None:
        """`text` encoded and decoded, or None if that meets the unknown token."""

    def encode_prompt(self, messages: Sequence[Message]) -> Tokens: ...

    def encode_choice(self, choice: str) -> Tokens:
        """The tokens with which a reply that is `choice` starts."""

    def decode(self, tokens: Tokens) -> str: ...

    def next_logits(self, prompts: Sequence[Tokens], starts: Sequence[Tokens]) -> np.ndarray:
        """A row for each prompt: the logits of the token that follows that start of a reply."""

    def generate(self, prompts: Sequence[Tokens], cap: int) -> list[Generated]:
        """Greedy replies of at most `cap` tokens, counting the end token."""

    def sample(self, prompt: Tokens, cap: int, sampling: Sampling) -> Generated: ...


def plain_text(messages: Sequence[Message]) -> str:
    """A conversation for a model that has no chat template."""
    return "\n\n".join(message.content for message in messages)
