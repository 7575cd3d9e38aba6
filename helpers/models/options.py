"""The settings of one model."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class ModelOptions:
    """`None` leaves a setting to the provider's file."""

    temperature: float | Literal["default"] | None = None  # None: 0 where the model takes one; "default": not sent
    max_tokens: int | None = None
    top_p: float | None = None
    num_ctx: int | None = None
    answer_by: Literal["generating", "scoring"] | None = None  # local models score the options unless told
    backend: Literal["ctranslate2", "transformers"] | None = None  # local models only


def parse_option_flags(flags: list[str]) -> dict[str, object]:
    return dict(flag.split("=", 1) for flag in flags)  # type: ignore[misc]
