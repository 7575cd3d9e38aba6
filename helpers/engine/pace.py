"""How fast to send to a service that has answered "too many requests"."""

import random
from collections import deque
from itertools import takewhile

_CATCH_UP = 0.02  # seconds of lateness that may be made up for, since timers are never exact
_MARGIN = 0.95  # of the rate that the service last accepted
_PROBE_TIME = 20  # seconds until we are back at that rate, and go on to test for a higher one
_LONGEST_GUESS = 15  # seconds to pause when the service doesn't say


class Pace:
    """No limit until a refusal. Then everything pauses, and resumes evenly spaced at the rate that was accepted."""

    def __init__(self) -> None:
        self._sent: deque[float] = deque(maxlen=50_000)
        self._refused: deque[float] = deque(maxlen=50_000)
        self._next_at = self._resume_at = self._refused_at = float("-inf")
        self._rate: float | None = None
        self._needs_rate = False
        self._is_first_guess = False
        self._early_refusals = 0
        self._unpaced_rounds = 0
        self._fruitless_pauses = 0

    def delay(self, now: float) -> float:
        """Seconds until the next request may go."""
        return max(self._next_at, self._resume_at) - now

    def sent(self, now: float) -> None:
        if self._needs_rate:  # only now are all the last round's refusals in
            self._choose_rate()
        self._sent.append(now)
        if self._rate is not None:
            self._next_at = max(self._next_at, now - _CATCH_UP) + 1 / self._rate_at(self._rate, now - self._resume_at)

    def answered(self) -> None:
        self._fruitless_pauses = 0

    def refused(self, sent_at: float, now: float, wait: float | None) -> None:
        self._refused.append(sent_at)
        if sent_at >= self._refused_at:  # the first refusal of a round; the others were already on their way
            self._judge_pacing(lasted=now - self._resume_at)
            self._refused_at, self._needs_rate = now, True
            if wait is None:
                wait = min(0.25 * 2 ** min(self._fruitless_pauses, 10), _LONGEST_GUESS) * random.uniform(1, 1.5)
            self._fruitless_pauses += 1
        if wait is not None:
            self._resume_at = max(self._resume_at, now + wait)

    def _judge_pacing(self, lasted: float) -> None:
        """Refusals that come as soon however slowly we send are no rate limit, and must not slow us to a crawl."""
        if self._rate is None or self._is_first_guess:
            return
        self._early_refusals = self._early_refusals + 1 if lasted < _PROBE_TIME / 4 else 0
        if self._early_refusals >= 2:
            self._unpaced_rounds = 4 ** min(self._early_refusals - 1, 4)

    def _choose_rate(self) -> None:
        self._needs_rate = False
        if self._unpaced_rounds:
            self._unpaced_rounds -= 1
            self._rate = None
            return
        span = max(self._resume_at - self._refused_at, 1)
        since = self._refused_at - span
        accepted = _count_since(self._sent, since) - _count_since(self._refused, since)
        # A burst shows what the service takes at once, which may be far less than it takes in a second.
        self._is_first_guess = self._rate is None
        self._rate = max(accepted, 1) / span

    def _rate_at(self, accepted: float, elapsed: float) -> float:
        if self._is_first_guess:
            return accepted * 2 ** min(elapsed, 30)
        return accepted * (_MARGIN + (1 - _MARGIN) * (elapsed / _PROBE_TIME) ** 3)


def _count_since(times: deque[float], since: float) -> int:
    return sum(1 for _ in takewhile(lambda time: time > since, reversed(times)))
