"""What an error from a model service means. The services word theirs alike enough to share one reading."""

import math
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any, Literal

Kind = Literal["no_money", "key", "no_model", "rate_limit", "passing", "filtered", "too_long", "rejected"]

_NO_MONEY = re.compile(
    r"insufficient_quota|credit_balance|billing_(not_active|error|hard_limit)|spend_limit_exceeded"
    r"|credit balance is too low|specified \w+ usage limits"
)
_NO_MODEL = re.compile(
    r"model_not_(found|supported)|deploymentnotfound|model_(decommissioned|deprecated|retired)|invalid model"
    r"|not a valid model|\bmodel\b.{0,80}(does not exist|has been (deprecated|retired|decommissioned))"
)
_FILTERED = re.compile(r"content[_ ](filter|policy|management policy)|invalid_prompt|responsibleaipolicy")
_TOO_LONG = re.compile(
    r"context[_ ](length|window|size|limit)|(prompt|input) is too long|string_above_max_length|maximum model length"
)
_BAD_KEY = re.compile(r"invalid_api_key|authentication_error|api key not valid")
_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}


@dataclass(frozen=True)
class Fault:
    status: int
    message: str  # holds no key
    labels: str  # the error's type, code and parameter

    @classmethod
    def read(cls, status: int, body: Any) -> "Fault":
        error = body.get("error") or body if isinstance(body, dict) else body
        if not isinstance(error, dict):
            return cls(status, " ".join(str(error or "").split()), "")
        if status == 200 and str(error.get("code")).isdecimal():
            status = int(error["code"])  # a gateway's way to pass on the real one
        labels = " ".join(str(error[name]) for name in ("type", "code", "param") if error.get(name))
        return cls(status, " ".join(str(error.get("message") or error.get("detail") or error).split()), labels)

    def __str__(self) -> str:
        return f"HTTP {self.status}: {self.message[:400].rstrip('.')}" if self.message else f"HTTP {self.status}"

    def mentions(self, pattern: str | re.Pattern[str]) -> bool:
        return bool(re.search(pattern, f"{self.labels} {self.message}".lower()))

    @property
    def kind(self) -> Kind:
        if self.status == 402 or (self.status < 500 and self.mentions(_NO_MONEY)):
            return "no_money"
        if self.status == 429:
            # A request above the whole allowance for a minute never gets through.
            return "rejected" if self.mentions("request too large") else "rate_limit"
        if self.status in (408, 409) or self.status >= 500:
            return "passing"
        if self.mentions(_FILTERED):
            return "filtered"
        if self.status in (401, 403) or self.mentions(_BAD_KEY):
            return "key"
        if self.status in (404, 405, 410) or 300 <= self.status < 400 or self.mentions(_NO_MODEL):
            return "no_model"
        if self.status == 413 or self.mentions(_TOO_LONG):
            return "too_long"
        return "passing" if self.status < 300 else "rejected"


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that the service asks us to wait, in any of the ways that services say so."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            if math.isfinite(seconds := float(headers[name]) * unit):
                return max(seconds, 0)
    with suppress(KeyError, ValueError, OverflowError):
        return max(parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time(), 0)
    resets = [
        sum(float(amount) * _UNITS[unit] for amount, unit in re.findall(r"(\d+(?:\.\d+)?)(ms|s|m|h)", reset))
        for limit in ("requests", "tokens")
        if headers.get(f"x-ratelimit-remaining-{limit}") == "0" and (reset := headers.get(f"x-ratelimit-reset-{limit}"))
    ]
    # A reset is when the whole allowance is back, so it is only a hint, and never a reason to give up.
    return min(max(resets), 60) if any(resets) else None
