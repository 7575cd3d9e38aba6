"""A local model behind the common interface: it scores the choices, or generates."""

import threading
from collections.abc import Iterable, Sequence
from functools import cached_property
from importlib.util import find_spec
from typing import Any

from helpers.core.errors import InputError, missing_extra
from helpers.core.files import fingerprint
from helpers.models.base import Message, Model, Reply, Request
from helpers.models.local.backend import Backend, Generated, Sampling, Tokens
from helpers.models.local.checkpoint import Checkpoint, open_checkpoint
from helpers.models.local.scoring import likeliest
from helpers.models.local.spelling import Speller
from helpers.models.options import ModelOptions

DEFAULT_MAX_TOKENS = 512


class LocalModel(Model):
    batch_size = 32

    def __init__(self, spec: str, options: ModelOptions) -> None:
        super().__init__(spec, options)
        self.answers_by = options.answer_by or ("generating" if options.think else "scoring")
        if options.think and self.answers_by == "scoring":
            raise InputError(f"{spec} can't think before it scores the options. Leave out think or answer_by.")
        self._temperature = 0.0 if options.temperature == "default" else float(options.temperature or 0)
        self._busy = threading.Lock()  # one call already uses every core, and the weights must load once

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
        with self._busy:
            prompts = [self._encode(request) for request in requests]
            replies = {}
            groups: dict[int, list[int]] = {}  # by reply cap; 0 for scoring
            for index in sorted(range(len(requests)), key=lambda index: -len(prompts[index])):
                if refusal := self._too_long(requests[index], prompts[index]):
                    replies[index] = refusal
                else:
                    groups.setdefault(self._cap(requests[index], prompts[index]), []).append(index)
            for cap, group in groups.items():
                some_requests, some_prompts = [requests[index] for index in group], [prompts[index] for index in group]
                done = (
                    self._generate(some_requests, some_prompts, cap)
                    if cap
                    else self._score(some_requests, some_prompts)
                )
                replies.update(zip(group, done, strict=True))
            return [replies[index] for index in range(len(requests))]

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

    def _encode(self, request: Request) -> Tokens:
        return self._backend.encode_prompt(
            [Message(role, self._speller.spell(text)) for role, text in request.messages]
        )

    def _choices(self, request: Request) -> list[Tokens]:
        """Nothing if the reply is to be generated."""
        choices = request.choices if self.answers_by == "scoring" else ()
        return [self._backend.encode_choice(self._speller.spell(choice)) for choice in choices]

    def _too_long(self, request: Request, prompt: Tokens) -> Reply | None:
        reply_room = max(map(len, self._choices(request)), default=1) if self._backend.reply_shares_window else 0
        if len(prompt) + reply_room <= self._window:
            return None
        fix = "" if self._backend.hard_window and self._window >= self._backend.window else "; raise num_ctx"
        reason = f"the prompt has {len(prompt)} tokens and the window {self._window}{fix}"
        return Reply("too_long", reason=reason)

    def _cap(self, request: Request, prompt: Tokens) -> int:
        if request.choices and self.answers_by == "scoring":
            return 0
        cap = self.options.max_tokens or request.max_tokens or DEFAULT_MAX_TOKENS
        if self._backend.reply_shares_window:
            return min(cap, self._window - len(prompt))
        return min(cap, self._backend.window) if self._backend.hard_window else cap

    def _score(self, requests: list[Request], prompts: list[Tokens]) -> list[Reply]:
        choices = [self._choices(request) for request in requests]
        for request, own in zip(requests, choices, strict=True):
            if not all(own) or len(set(own)) < len(set(request.choices)):
                raise InputError(f"{self.name} can't tell {request.choices} apart. Use answer_by=generating.")
        try:
            best = likeliest(self._backend.next_logits, prompts, choices)
        except FloatingPointError as error:
            return [Reply("failed", reason=str(error))] * len(requests)
        return [
            Reply("complete", request.choices[index], input_tokens=len(prompt), output_tokens=len(own[index]))
            for request, prompt, own, index in zip(requests, prompts, choices, best, strict=True)
        ]

    def _generate(self, requests: list[Request], prompts: list[Tokens], cap: int) -> list[Reply]:
        if self._temperature:
            # One at a time, each with a seed of its own, so that a reply doesn't depend on its batch.
            results = [
                self._backend.sample(prompt, cap, self._sampling(request))
                for request, prompt in zip(requests, prompts, strict=True)
            ]
        else:
            results = self._backend.generate(prompts, cap)
        return [self._reply(prompt, result, cap) for prompt, result in zip(prompts, results, strict=True)]

    def _sampling(self, request: Request) -> Sampling:
        seed = int(fingerprint(request.messages, request.trial)[:7], 16)
        return Sampling(self._temperature, self.options.top_p or 1.0, seed)

    def _reply(self, prompt: Tokens, result: Generated, cap: int) -> Reply:
        return Reply(
            "complete" if result.finished else "truncated",
            self._backend.decode(result.tokens),
            reason="" if result.finished else f"the reply was cut at {cap} tokens",
            input_tokens=len(prompt),
            output_tokens=len(result.tokens),
        )


def _choose_backend(checkpoint: Checkpoint, options: ModelOptions) -> Backend:
    is_t5 = checkpoint.config.get("model_type") == "t5" and (checkpoint.folder / "tokenizer.json").is_file()
    if is_t5 and options.backend != "transformers":
        from helpers.models.local.t5_backend import T5Backend

        return T5Backend(checkpoint)
    if options.backend == "ctranslate2":
        raise InputError(
            f"backend=ctranslate2 runs T5 models that have a tokenizer.json. Leave it out for {checkpoint.name}."
        )
    if not (find_spec("torch") and find_spec("transformers")):
        raise missing_extra(f"Running {checkpoint.name} with transformers", "torch")
    from helpers.models.local.torch_backend import TorchBackend

    at_once = options.think is False or (not options.think and options.answer_by != "generating")
    return TorchBackend(checkpoint, thinks=bool(options.think), answers_at_once=at_once)
