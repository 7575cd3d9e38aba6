"""The one interface that every model stands behind."""

import asyncio
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from unmask.core.errors import InputError
from unmask.models.options import ModelOptions
from unmask.models.prices import FREE, Price

if TYPE_CHECKING:
    from unmask.models.batches import Batches

Status = Literal["complete", "refused", "truncated", "too_long", "filtered", "failed"]
AnswersBy = Literal["generating", "scoring", "rule"]

EMBEDDED_MODEL = "local:google/flan-t5-base"
REPLY_TOKENS = 2048  # room for the visible reply, where a request names none


class Message(NamedTuple):
    role: Literal["system", "user", "assistant"]
    content: str


class Item(NamedTuple):
    """A multiple-choice question in parts, for a rule that reads no prompt."""

    context: str
    question: str
    options: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Request:
    """One conversation to continue. Every field but the last is part of the reply store's key."""

    messages: tuple[Message, ...]
    schema: Mapping[str, Any] | None = None  # JSON schema of the reply, for services that can enforce one
    choices: tuple[str, ...] = ()  # a scoring model replies with the likeliest of these and generates nothing
    item: Item | None = None
    max_tokens: int | None = None  # room for the visible reply; the user's own cap comes first
    trial: int = 1
    is_follow_up: bool = False  # it asks for the final answer alone, so a model should not think again

    @classmethod
    def of(cls, prompt: str, **details: Any) -> "Request":
        return cls((Message("user", prompt),), **details)

    @classmethod
    def continuing(cls, text: str, **details: Any) -> "Request":
        """For a model that `continues_text`: it goes on from the start of a document, with no chat round it."""
        return cls((Message("assistant", text),), **details)

    @property
    def is_bare_text(self) -> bool:
        return self.messages[0].role == "assistant"

    @property
    def texts_to_weigh(self) -> list[str]:
        return [self.messages[0].content + choice for choice in self.choices] if self.is_bare_text else []

    def likeliest_choice(self, weights: Sequence[float]) -> str:
        """By the log-probabilities of `texts_to_weigh`. A tie gives none."""
        best = [choice for choice, weight in zip(self.choices, weights, strict=True) if weight == max(weights)]
        return best[0] if len(best) == 1 else ""


@dataclass(frozen=True, slots=True)
class Reply:
    """What a model or its service did with one request. Reading an answer out of it happens later."""

    status: Status
    text: str = ""  # verbatim
    reason: str = ""  # for people, when the status is not "complete"
    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_read_tokens: int = 0  # the parts of input_tokens that the service prices apart
    cache_write_tokens: int = 0
    served_by: str = ""  # the model and system fingerprint that the service named
    left_out: tuple[str, ...] = ()  # default settings that the service refused, and that were not sent
    thinking: str = ""  # what the service sent apart from the text; the engine stores it, and keeps it for a follow-up


class PassingError(Exception):
    """The request may work if sent again: a timeout, a 5xx, a rate limit."""

    usage: Reply | None = None  # the tokens that the service counted for it all the same

    def __init__(
        self,
        reason: str,
        *,
        wait: float | None = None,
        rate_limited: bool = False,
        too_many_at_once: bool = False,
        maybe_billed: bool = False,
    ) -> None:
        super().__init__(reason)
        self.wait = wait
        self.rate_limited = rate_limited
        self.too_many_at_once = too_many_at_once
        self.maybe_billed = maybe_billed


class RejectedError(Exception):
    """The service would not take this request, for a reason that may not hold for the others."""

    usage: Reply | None = None
    maybe_billed = False


class ServiceError(InputError):
    """No request can work: a wrong key, an unknown model, an empty account."""


class Model:
    """Override `complete`, or `acomplete` for a service. Creating one is cheap: weights load on first use."""

    answers_by: AnswersBy = "generating"
    batch_size = 1  # requests handed over in one call
    concurrency = 1  # calls in flight, unless the user says otherwise
    code_brackets = "<>"  # what stands round a code in this model's prompts
    writes = True  # False for a classifier
    continues_text = False  # whether it takes `Request.continuing`
    weighs_texts = False  # whether it takes one with whole texts as its `choices`
    reasons = False  # whether it is known to spend output tokens on thinking

    def __init__(self, spec: str, options: ModelOptions) -> None:
        self.spec = spec
        self.name = spec.partition(":")[2]
        self.options = options

    def check(self) -> None:
        """Raise an `InputError` with the fix in it if this model can't be asked. Sends no completion request."""

    def as_writer(self, purpose: str) -> "Model":
        """This model, if it can follow a prompt. `purpose` ends the sentence "It can't ..."."""
        if self.answers_by == "rule" or not self.writes:
            raise InputError(
                f"{self.spec} writes no text, so it can't {purpose}. Name a model that writes, as ollama:llama3.2:3b."
            )
        return self

    def identity(self) -> dict[str, Any]:
        """All that shapes a reply besides the request: endpoint, digest, settings as sent. Never a key."""
        return {"spec": self.spec}

    def spellings(self, characters: Iterable[str]) -> dict[str, str]:
        """Readable stand-ins for those of `characters` that this model's tokenizer would lose."""
        return {}

    def complete(self, requests: Sequence[Request]) -> list[Reply]:
        """One reply for each request, in order. Raises `PassingError` or `ServiceError`, and never retries."""
        raise NotImplementedError

    async def acomplete(self, requests: Sequence[Request]) -> list[Reply]:
        return await asyncio.to_thread(self.complete, requests)

    async def aclose(self) -> None:
        """Close what belongs to the running event loop. The model may be asked again in another."""

    def price(self) -> Price | None:
        """`None` if it is unknown."""
        return FREE

    def highest_price(self) -> Price | None:
        """The most that a request sent within a day can be billed at. Some prices change with the hour."""
        return self.price()

    def reply_cap(self, request: Request) -> int:
        """The most output tokens that `request` can be billed for."""
        return self.options.max_tokens or request.max_tokens or REPLY_TOKENS

    def batches(self) -> "Batches | None":
        """The service's batch API, if it has one."""
        return None


def served_model(served_by: str) -> str:
    """The name in `Reply.served_by`. A fingerprint may follow it, which changes while the model stays."""
    return served_by.partition(" ")[0]


def object_schema(**properties: Mapping[str, Any]) -> dict[str, Any]:
    """For `Request.schema`. A service enforces one only if it requires every property and allows no other."""
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def as_text(value: object) -> str:
    """Text that can be written to a file: JSON may carry half of a surrogate pair."""
    if not isinstance(value, str | None):
        raise TypeError("not text")
    return (value or "").encode(errors="replace").decode()
