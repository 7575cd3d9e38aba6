"""A local model behind the common interface: it scores the choices, or generates."""

import asyncio
from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from importlib.util import find_spec
from typing import Any

from helpers.core.errors import InputError, missing_extra
from helpers.core.files import fingerprint
from helpers.models.base import Message, Model, Reply, Request
from helpers.models.local.backend import Backend, Generated, Order, Sampling, Tokens
from helpers.models.local.checkpoint import Checkpoint, open_checkpoint
from helpers.models.local.scoring import OVERFLOWED, likeliest
from helpers.models.local.spelling import Speller
from helpers.models.local.waiting import Ticket, Waiting
from helpers.models.options import ModelOptions

DEFAULT_MAX_TOKENS = 512


class LocalModel(Model):
    queue_size = 2048
    batch_size = concurrency = 32  # on a cluster

    def __init__(self, spec: str, options: ModelOptions) -> None:
        super().__init__(spec, options)
        self.answers_by = options.answer_by or ("generating" if options.think else "scoring")
        if options.think and self.answers_by == "scoring":
            raise InputError(f"{spec} can't think before it scores the options. Leave out think or answer_by.")
        self._temperature = 0.0 if options.temperature == "default" else float(options.temperature or 0)
        self._waiting = Waiting(self._advance, self._rest)
        self._orders: dict[Ticket, Order] = {}
        self._encode_choice = cache(lambda choice: self._backend.encode_choice(self._speller.spell(choice)))

    @property
    def code_brackets(self) -> str:  # type: ignore[override]
        return self._speller.code_brackets

    def spellings(self, characters: Iterable[str]) -> dict[str, str]:
        return self._speller.spellings(characters)

    def check(self) -> None:
        self.identity()  # faults in the name or the settings show before a long download
        self._backend.fetch()

    def identity(self) -> dict[str, Any]:
        return {
            "spec": self.spec,
            "revision": self._checkpoint.revision,
            **self._backend.identity(),
            "answers_by": self.answers_by,
            "num_ctx": self._window,
            "max_tokens": self.options.max_tokens,
            "temperature": self._temperature,
            "top_p": self.options.top_p,
        }

    def complete(self, requests: Sequence[Request]) -> list[Reply]:
        tickets = self._waiting.add(requests)
        try:
            return [ticket.result() for ticket in tickets]
        finally:
            for ticket in tickets:
                ticket.cancel()

    async def acomplete(self, requests: Sequence[Request]) -> list[Reply]:
        return await asyncio.gather(*map(asyncio.wrap_future, self._waiting.add(requests)))

    def _advance(self, tickets: list[Ticket]) -> None:
        self._orders = {ticket: self._orders[ticket] for ticket in tickets if ticket in self._orders}
        fresh = [ticket for ticket in tickets if ticket not in self._orders]
        if scored := [ticket for ticket in fresh if self._is_scored(ticket.request)]:
            self._score(self._fitting(scored[: self._backend.scored_at_once]))
        written = self._fitting([ticket for ticket in fresh if not self._is_scored(ticket.request)])
        self._orders |= {ticket: self._order(ticket, prompt) for ticket, prompt in written.items()}
        if self._orders:
            self._backend.write(list(self._orders.values()))

    def _rest(self) -> None:
        self._orders = {}
        if "_backend" in vars(self):
            self._backend.rest()

    @cached_property
    def _checkpoint(self) -> Checkpoint:
        return open_checkpoint(self.name)

    @cached_property
    def _backend(self) -> Backend:
        return _choose_backend(self._checkpoint, self.options)

    @cached_property
    def _speller(self) -> Speller:
        return Speller(self._backend.round_trip)

    @property
    def _window(self) -> int:
        window = self.options.num_ctx or self._backend.window
        if self._backend.hard_window and window > self._backend.window:
            raise InputError(f"{self.name} reads at most {self._backend.window} tokens. Lower num_ctx, or omit it.")
        return window

    def _encode(self, requests: Sequence[Request]) -> list[Tokens]:
        spelt = [[Message(role, self._speller.spell(text)) for role, text in each.messages] for each in requests]
        return self._backend.encode_prompts(spelt) if spelt else []

    def _fitting(self, tickets: list[Ticket]) -> dict[Ticket, Tokens]:
        """The prompts that fit in the window. The others are answered here."""
        prompts = {}
        for ticket, prompt in zip(tickets, self._encode([ticket.request for ticket in tickets]), strict=True):
            if refusal := self._too_long(ticket.request, prompt):
                ticket.answer(refusal)
            else:
                prompts[ticket] = prompt
        return prompts

    def _is_scored(self, request: Request) -> bool:
        return bool(request.choices) and self.answers_by == "scoring"

    def _choices(self, request: Request) -> list[Tokens]:
        """Nothing if the reply is to be generated."""
        return [self._encode_choice(choice) for choice in request.choices] if self._is_scored(request) else []

    def _too_long(self, request: Request, prompt: Tokens) -> Reply | None:
        reply_room = max(map(len, self._choices(request)), default=1) if self._backend.reply_shares_window else 0
        if len(prompt) + reply_room <= self._window:
            return None
        fix = "" if self._backend.hard_window and self._window >= self._backend.window else "; raise num_ctx"
        reason = f"the prompt has {len(prompt)} tokens and the window {self._window}{fix}"
        return Reply("too_long", reason=reason)

    def _cap(self, request: Request, prompt: Tokens) -> int:
        cap = self.options.max_tokens or request.max_tokens or DEFAULT_MAX_TOKENS
        if self._backend.reply_shares_window:
            return min(cap, self._window - len(prompt))
        return min(cap, self._backend.window) if self._backend.hard_window else cap

    def _score(self, prompts: dict[Ticket, Tokens]) -> None:
        requests = [ticket.request for ticket in prompts]
        choices = [self._choices(request) for request in requests]
        for request, own in zip(requests, choices, strict=True):
            if not all(own) or len(set(own)) < len(set(request.choices)):
                raise InputError(f"{self.name} can't tell {request.choices} apart. Use answer_by=generating.")
        try:
            best = likeliest(self._backend.next_logits, list(prompts.values()), choices)
        except FloatingPointError as error:
            for ticket in prompts:
                ticket.answer(Reply("failed", reason=str(error)))
            return
        for (ticket, prompt), own, index in zip(prompts.items(), choices, best, strict=True):
            text = ticket.request.choices[index]
            ticket.answer(Reply("complete", text, input_tokens=len(prompt), output_tokens=len(own[index])))

    def _order(self, ticket: Ticket, prompt: Tokens) -> Order:
        cap = self._cap(ticket.request, prompt)
        return Order(
            prompt,
            cap,
            self._sampling(ticket.request) if self._temperature else None,
            finish=lambda result: ticket.answer(self._reply(prompt, result, cap)),
            is_wanted=lambda: not ticket.done(),
        )

    def _sampling(self, request: Request) -> Sampling:
        seed = int(fingerprint(request.messages, request.trial)[:7], 16)
        return Sampling(self._temperature, self.options.top_p or 1.0, seed)

    def _reply(self, prompt: Tokens, result: Generated | None, cap: int) -> Reply:
        if result is None:
            return Reply("failed", reason=OVERFLOWED)
        return Reply(
            "complete" if result.finished else "truncated",
            self._backend.decode(result.tokens),
            reason="" if result.finished else f"the reply was cut at {cap} tokens",
            input_tokens=len(prompt),
            output_tokens=len(result.tokens),
        )


def _choose_backend(checkpoint: Checkpoint, options: ModelOptions) -> Backend:
    is_t5 = checkpoint.config.get("model_type") == "t5" and (checkpoint.folder / "tokenizer.json").is_file()
    if is_t5 and options.backend != "transformers" and options.precision in (None, "int8"):
        from helpers.models.local.t5_backend import T5Backend

        return T5Backend(checkpoint)
    if options.backend == "ctranslate2":
        raise InputError(
            f"backend=ctranslate2 runs T5 models with a tokenizer.json, in int8. Leave it out for {checkpoint.name}."
        )
    if not (find_spec("torch") and find_spec("transformers")):
        raise missing_extra(f"Running {checkpoint.name} with transformers", "torch")
    from helpers.models.local.torch_backend import TorchBackend

    at_once = options.think is False or (not options.think and options.answer_by != "generating")
    return TorchBackend(
        checkpoint,
        thinks=bool(options.think),
        answers_at_once=at_once,
        precision=options.precision,
        batch_gb=options.batch_gb,
    )
