"""What a library must do to run a local model. Prompts and replies are token ids here."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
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


@dataclass(eq=False)
class Order:
    """A reply to be written."""

    prompt: Tokens
    cap: int  # the most tokens, counting the end token
    sampling: Sampling | None  # None for the greedy reply
    finish: Callable[[Generated | None], None]  # None if the model's scores overflowed
    is_wanted: Callable[[], bool]  # False once it is finished or cancelled

    @property
    def length(self) -> int:
        return len(self.prompt) + self.cap


class Backend(Protocol):
    """Only `next_logits` and `write` load the weights."""

    window: int  # the most tokens in a prompt, unless the user says otherwise
    hard_window: bool  # whether the model can go no further
    reply_shares_window: bool
    scored_at_once: int  # prompts; their replies are all stored together

    def identity(self) -> dict[str, Any]: ...

    def fetch(self) -> None:
        """Have the weights on disk."""

    def round_trip(self, text: str) -> str | None:
        """`text` encoded and decoded, or None if that meets the unknown token."""

    def encode_prompts(self, conversations: Sequence[Sequence[Message]]) -> list[Tokens]: ...

    def encode_choice(self, choice: str) -> Tokens:
        """The tokens with which a reply that is `choice` starts."""

    def decode(self, tokens: Tokens) -> str: ...

    def next_logits(self, prompts: Sequence[Tokens], starts: Sequence[Tokens]) -> np.ndarray:
        """A row for each prompt: the logits of the token that follows that start of a reply."""

    def write(self, orders: Sequence[Order]) -> None:
        """Make some progress with the orders. They are given again, with any new ones, until they are finished."""

    def rest(self) -> None:
        """Give back the memory that batches took."""


def plain_text(messages: Sequence[Message]) -> str:
    """A conversation for a model that has no chat template."""
    return "\n\n".join(message.content for message in messages)
