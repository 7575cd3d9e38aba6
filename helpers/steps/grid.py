"""The rates, modes and trials at which each question is masked."""

from dataclasses import dataclass

import pandas as pd

from helpers.core.errors import InputError

MODES = ("regular", "partial", "strict", "lenient", "closed-book")
DEFAULT_SEED = 12345
MOST_PROMPTS = 10_000_000


@dataclass(frozen=True)
class Grid:
    rates: tuple[float, ...]
    modes: tuple[str, ...] = ("regular",)
    trials: int = 1
    seed: int = DEFAULT_SEED
    shuffle_options: bool = False

    def prompts(self, questions: int) -> int:
        return questions * len(self.rates) * len(self.modes) * self.trials

    def check(self, questions: pd.DataFrame, models: int = 1) -> None:
        """Refuse a grid that these questions can't fill, or that is too large."""
        if (prompts := self.prompts(len(questions)) * models) > MOST_PROMPTS:
            raise InputError(
                f"This run has {prompts:,} prompts, and the limit is {MOST_PROMPTS:,}. "
                "Use fewer questions, rates, modes, trials or models."
            )
        if "closed-book" in self.modes and not questions["context"].str.strip().any():
            raise InputError("The mode closed-book leaves out the context, and these questions have none.")
        if self.shuffle_options and not questions["options"].map(len).any():
            raise InputError("--shuffle-options reorders options, and these questions have none.")
