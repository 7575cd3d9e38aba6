"""What all models behind HTTP share: sending, the meaning of errors, and doing without a refused default."""

import asyncio
import sys
import zlib
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any, ClassVar

from helpers.core.errors import InputError
from helpers.models.base import REPLY_TOKENS, Model, PassingError, RejectedError, Reply, Request, ServiceError
from helpers.models.connection import Connection, parse_body
from helpers.models.endpoint import Endpoint
from helpers.models.faults import Fault, retry_after
from helpers.models.options import ModelOptions

THINKING_TOKENS = 16_000
_LESS_THINKING = (4000, 0)  # tried in turn where the model's context or output limit has no room for that
_ABOUT_THE_CAP = r"max_(completion_|new_)?tokens|in the completion|output tokens"
_SETTINGS = r"temperature|top_p|reasoning_effort|thinking|chat_template_kwargs|max_(completion_)?tokens"
_NO_SUCH_FIELD = r"unsupported.parameter|unrecognized|extra inputs"
# Set behind our back, these would change what is asked, or pass the cost cap. Some have a model option instead.
_OWN_FIELDS = {
    **dict.fromkeys(("messages", "stream", "n", "truncate", "shift")),
    **dict.fromkeys(("max_tokens", "max_completion_tokens", "num_predict"), "max_tokens"),
    **{name: name for name in ("model", "num_ctx", "think")},
}


class RefusedSettingError(PassingError):
    """The service refused a setting that the user did not ask for. The request can go again without it."""


class ServiceModel(Model):
    concurrency = 16
    # The optional fields of a body, each with the words by which a service refuses it.
    refusals: ClassVar[Mapping[str, str]] = {}
    schema_field = ""

    def __init__(self, spec: str, options: ModelOptions, endpoint: Endpoint) -> None:
        super().__init__(spec, options)
        refuse_own_fields(options.extra_body or {})
        self.endpoint = endpoint
        self.thinking_tokens = 0
        self.left_out: tuple[str, ...] = ()
        self._connections: dict[asyncio.AbstractEventLoop, Connection] = {}
        self._announced: set[str] = set()

    def connect(self) -> Connection:
        raise NotImplementedError

    def body(self, request: Request, cap: int) -> dict[str, Any]:
        """The JSON to send, less the fields in `left_out`."""
        raise NotImplementedError

    def read_reply(self, body: Any) -> Reply:
        """The reply in a response with status 200. A lookup or type error means that it holds none."""
        raise NotImplementedError

    def missing_model_fix(self) -> str:
        return "Check the model's name, that it has not been retired, and the address."

    @property
    def timeout(self) -> float:
        return self.options.timeout or (400 if self.thinking_tokens else 120)

    def check(self) -> None:
        self.endpoint.key()

    def reply_cap(self, request: Request) -> int:
        return self.options.max_tokens or (request.max_tokens or REPLY_TOKENS) + self.thinking_tokens

    def describe_cap(self) -> int | str:
        room = f" + {self.thinking_tokens} to think" if self.thinking_tokens else ""
        return self.options.max_tokens or f"the request's own or {REPLY_TOKENS}{room}"

    def wants_schema(self, request: Request) -> bool:
        offered = self.options.structured is not False and self.schema_field not in self.left_out
        return offered and request.schema is not None

    def complete(self, requests: Sequence[Request]) -> list[Reply]:
        async def complete_and_close() -> list[Reply]:
            try:
                return await self.acomplete(requests)
            finally:
                await self.aclose()

        with ThreadPoolExecutor(1) as thread:  # in a notebook, this thread already has a loop
            return thread.submit(asyncio.run, complete_and_close()).result()

    async def acomplete(self, requests: Sequence[Request]) -> list[Reply]:
        return [await self._ask(request) for request in requests]

    async def aclose(self) -> None:
        if connection := self._connections.pop(asyncio.get_running_loop(), None):
            await connection.http.aclose()

    def read(self, status: int, body: Any, left_out: tuple[str, ...], wait: float | None = None) -> Reply:
        """What a response means, to a request that was sent without `left_out`. Batch rows come here too."""
        if status == 200:
            try:
                reply = self.read_reply(body)
            except (LookupError, TypeError, AttributeError):
                if not (isinstance(body, dict) and body.get("error")):
                    raise PassingError("the service answered 200 with no reply in it") from None
            else:
                text = self.endpoint.redact_reply(reply.text)
                return replace(reply, text=text, left_out=left_out) if left_out or text != reply.text else reply
        return self.read_fault(self.fault(status, body), left_out, wait)

    def fault(self, status: int, body: Any) -> Fault:
        fault = Fault.read(status, body)
        return replace(fault, message=self.endpoint.redact(fault.message[:2000]))

    def read_fault(self, fault: Fault, left_out: tuple[str, ...] = (), wait: float | None = None) -> Reply:
        """A reply if the fault concerns this prompt and is final. Otherwise it raises."""
        match kind := fault.kind:
            case "filtered" | "too_long":
                return Reply(kind, reason=str(fault), input_tokens=0, output_tokens=0)
            case "rate_limit" | "passing":
                raise PassingError(str(fault), wait=wait, rate_limited=kind == "rate_limit")
            case "no_money":
                raise self.stop(
                    fault, "has no credit left", "Add credit or raise its limit, then run the same command."
                )
            case "key":
                variable = self.endpoint.key_variable
                fix = f"Check {variable}." if variable else "Name the key's variable with the model option api_key_env."
                raise self.stop(fault, "refused the key", fix)
            case "no_model":
                raise self.stop(fault, "has no such model", self.missing_model_fix())
        raise self._rejection(fault, left_out)

    def stop(self, fault: Fault, cause: str, fix: str) -> ServiceError:
        return ServiceError(f"{self.spec}: the service at {self.endpoint.url} {cause} ({fault}). {fix}")

    async def _ask(self, request: Request) -> Reply:
        loop = asyncio.get_running_loop()
        if loop not in self._connections:
            self._connections[loop] = self.connect()
        cap = self.reply_cap(request)
        has_spare_room = self.thinking_tokens and not self.options.max_tokens
        lower_caps = [cap - self.thinking_tokens + room for room in _LESS_THINKING] if has_spare_room else []
        cut: tuple[str, ...] = ()
        while True:
            left_out = self.left_out + cut
            response = await self._connections[loop].post(self.body(request, cap), self.timeout)
            status, body = response.status_code, parse_body(response)
            if lower_caps and status in (400, 422) and _cap_is_too_high(self.fault(status, body)):
                self._announce(
                    "has no room for the default reply cap, so it gets a lower one. Set max_tokens to choose"
                )
                cap, cut = lower_caps.pop(0), ("room_to_think",)
                continue
            try:
                return self.read(status, body, left_out, None if status == 200 else retry_after(response.headers))
            except RefusedSettingError:
                continue

    def _rejection(self, fault: Fault, left_out: tuple[str, ...]) -> Exception:
        for field, words in self.refusals.items():
            if field in left_out or not fault.mentions(words):
                continue
            if field == self.schema_field and self.options.structured:
                return self.stop(fault, "has no structured output", "Set the model option structured=false.")
            if field == "temperature" and self.options.temperature is not None:
                return self.stop(fault, "refused the temperature", "Use --temperature default.")
            self.left_out = tuple(sorted({*self.left_out, field}))
            self._announce(f"refused {field}, so requests go without it ({fault})")
            return RefusedSettingError(str(fault))
        if fault.status != 429 and fault.mentions(_SETTINGS):
            fix = "Change it with --model-option or in models.toml; max_tokens_field renames the reply cap."
            return self.stop(fault, "refused a setting", fix)
        return RejectedError(str(fault))

    def _announce(self, news: str) -> None:
        if (topic := news.partition(",")[0]) not in self._announced:
            self._announced.add(topic)
            print(f"\n{self.spec} {news}.", file=sys.stderr)


def _cap_is_too_high(fault: Fault) -> bool:
    return fault.mentions(_ABOUT_THE_CAP) and not fault.mentions(_NO_SUCH_FIELD)


def refuse_own_fields(fields: Iterable[str]) -> None:
    for field in fields:
        if field in _OWN_FIELDS:
            fix = f"Use the model option {_OWN_FIELDS[field]}." if _OWN_FIELDS[field] else "Leave it out."
            raise InputError(f"extra_body can't set {field}, which Unmask looks after. {fix}")


def sampling(options: ModelOptions, *, takes_temperature: bool = True) -> dict[str, Any]:
    """The sampling fields to send."""
    temperature = 0.0 if options.temperature is None and takes_temperature else options.temperature
    fields = {"temperature": temperature, "top_p": options.top_p}
    return {name: value for name, value in fields.items() if isinstance(value, float)}


def seed_of(request: Request) -> int:
    """Differs by trial, and by prompt too: with one seed, all of a trial's replies would share their dice."""
    prompt = request.messages[-1].content.encode(errors="replace")
    return (zlib.crc32(prompt) + request.trial) % 2**31


def token_count(value: object) -> int | None:
    return value if isinstance(value, int) and 0 <= value < 2**31 else None


def as_text(value: object) -> str:
    """Text that can be written to a file: JSON may carry half of a surrogate pair."""
    if not isinstance(value, str | None):
        raise TypeError("not text")
    return (value or "").encode(errors="replace").decode()
