"""`local:NAME`, a Hugging Face text model or a folder, run in this process. It scores the choices, or generates."""

import asyncio
import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, cached_property
from importlib.util import find_spec
from typing import Any

from unmask.core.errors import InputError, missing_extra
from unmask.core.files import fingerprint
from unmask.core.workbench import Readiness
from unmask.models.base import EMBEDDED_MODEL, Message, Model, Reply, Request
from unmask.models.local.backend import Backend, Generated, Sampling, TokenRequest, Tokens, likeliest
from unmask.models.local.checkpoint import Checkpoint, cached_checkpoint, open_checkpoint
from unmask.models.local.spelling import Speller
from unmask.models.options import ModelOptions

DEFAULT_MAX_TOKENS = 512
_turn_ended = threading.Condition()
_calls_at_work: list[Model] = []


@contextmanager
def _turn_of(model: Model) -> Iterator[None]:
    """One model fills the machine, and two at once would each be far slower. So they take turns."""
    with _turn_ended:
        _turn_ended.wait_for(lambda: all(other is model for other in _calls_at_work))
        _calls_at_work.append(model)
    try:
        yield
    finally:
        with _turn_ended:
            _calls_at_work.remove(model)
            _turn_ended.notify_all()


class LocalModel(Model):
    def __init__(self, spec: str, options: ModelOptions) -> None:
        super().__init__(spec, options)
        self.answers_by = options.answer_by or ("generating" if options.think else "scoring")
        if options.think and self.answers_by == "scoring":
            raise InputError(f"{spec} can't think before it scores the options. Leave out think or answer_by.")
        self._temperature = 0.0 if options.temperature == "default" else float(options.temperature or 0)
        self._encode_choice = cache(lambda choice: self._backend.encode_choice(self._speller.spell(choice)))

    @property
    def batch_size(self) -> int:  # type: ignore[override]
        return self._backend.batch_size

    @property
    def concurrency(self) -> int:  # type: ignore[override]
        return self._backend.concurrency

    @property
    def code_brackets(self) -> str:  # type: ignore[override]
        return self._speller.code_brackets

    @property
    def continues_text(self) -> bool:  # type: ignore[override]
        return self._backend.reply_shares_window

    @property
    def weighs_texts(self) -> bool:  # type: ignore[override]
        return self.continues_text and hasattr(self._backend, "log_probability")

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
        return self._complete(requests, threading.Event())

    async def acomplete(self, requests: Sequence[Request]) -> list[Reply]:
        cancelled = threading.Event()
        try:
            return await asyncio.to_thread(self._complete, requests, cancelled)
        finally:
            cancelled.set()

    def _complete(self, requests: Sequence[Request], cancelled: threading.Event) -> list[Reply]:
        replies: dict[int, Reply] = {}
        weighed, scored, written = {}, {}, {}
        for place, (request, prompt) in enumerate(zip(requests, self._encode(requests), strict=True)):
            if refusal := self._too_long(request, prompt):
                replies[place] = refusal
            elif request.is_bare_text and request.choices:
                weighed[place] = request
            elif self._is_scored(request):
                scored[place] = request, prompt
            else:
                written[place] = TokenRequest(prompt, self._cap(request, prompt), self._sampling(request))
        with _turn_of(self):
            try:
                for place, request in weighed.items():
                    if not cancelled.is_set():
                        replies[place] = self._weigh(request)
                if scored and not cancelled.is_set():
                    replies.update(zip(scored, self._score(list(scored.values())), strict=True))
                if written and not cancelled.is_set():
                    results = self._backend.write(list(written.values()), cancelled)
                    replies.update(zip(written, map(self._reply, written.values(), results), strict=False))
            except FloatingPointError as error:
                replies = dict.fromkeys(range(len(requests)), Reply("failed", reason=str(error))) | replies
        return [] if cancelled.is_set() else [replies[place] for place in range(len(requests))]

    @cached_property
    def _checkpoint(self) -> Checkpoint:
        return open_checkpoint(self.name, self.options.revision)

    @cached_property
    def _backend(self) -> Backend:
        return _choose_backend(self._checkpoint, self.options)

    @cached_property
    def _speller(self) -> Speller:
        return Speller(self._backend.round_trip)

    @property
    def _window(self) -> int:
        window, longest = self.options.num_ctx or self._backend.window, self._backend.longest_window
        if longest and window > longest:
            raise InputError(f"{self.name} reads at most {longest} tokens. Lower num_ctx, or omit it.")
        return window

    def _encode(self, requests: Sequence[Request]) -> list[Tokens]:
        prompts = []
        for request in requests:
            spelt = [Message(role, self._speller.spell(text)) for role, text in request.messages]
            if request.is_bare_text:
                prompts.append(max(self._documents(request), key=len))
            else:
                prompts.append(self._backend.encode_prompt(spelt, may_think=not request.is_follow_up))
        return prompts

    def _documents(self, request: Request) -> list[Tokens]:
        """The bare text, followed by each of the choices if it has any."""
        backend: Any = self._backend
        return [backend.encode_document(text) for text in request.texts_to_weigh or [request.messages[0].content]]

    def _weigh(self, request: Request) -> Reply:
        backend: Any = self._backend
        documents = self._documents(request)
        weights = [backend.log_probability(document) for document in documents]
        return Reply(
            "complete", request.likeliest_choice(weights), input_tokens=sum(map(len, documents)), output_tokens=0
        )

    def _is_scored(self, request: Request) -> bool:
        return bool(request.choices) and self.answers_by == "scoring" and not request.is_bare_text

    def _choices(self, request: Request) -> list[Tokens]:
        """Nothing if the reply is to be generated."""
        return [self._encode_choice(choice) for choice in request.choices] if self._is_scored(request) else []

    def _too_long(self, request: Request, prompt: Tokens) -> Reply | None:
        reply_room = max(map(len, self._choices(request)), default=1) if self._backend.reply_shares_window else 0
        if len(prompt) + reply_room <= self._window:
            return None
        fix = "" if self._window == self._backend.longest_window else "; raise num_ctx"
        reason = f"the prompt has {len(prompt)} tokens and the window {self._window}{fix}"
        return Reply("too_long", reason=reason)

    def _cap(self, request: Request, prompt: Tokens) -> int:
        cap = self.options.max_tokens or request.max_tokens or DEFAULT_MAX_TOKENS
        if request.is_follow_up or request.is_bare_text:  # The user's cap is for the working.
            cap = request.max_tokens or cap
        if self._backend.reply_shares_window:
            return min(cap, self._window - len(prompt))
        return min(cap, self._backend.longest_window or cap)

    def _score(self, asked: list[tuple[Request, Tokens]]) -> list[Reply]:
        choices = [self._choices(request) for request, _ in asked]
        for (request, _), own in zip(asked, choices, strict=True):
            if not all(own) or len(set(own)) < len(set(request.choices)):
                raise InputError(f"{self.name} can't tell {request.choices} apart. Use answer_by=generating.")
        best = likeliest(self._backend.next_logits, [prompt for _, prompt in asked], choices)
        return [
            Reply("complete", request.choices[index], input_tokens=len(prompt), output_tokens=len(own[index]))
            for (request, prompt), own, index in zip(asked, choices, best, strict=True)
        ]

    def _sampling(self, request: Request) -> Sampling | None:
        seed = int(fingerprint(request.messages, request.trial)[:7], 16)
        return Sampling(self._temperature, self.options.top_p or 1.0, seed) if self._temperature else None

    def _reply(self, request: TokenRequest, result: Generated) -> Reply:
        return Reply(
            "complete" if result.finished else "truncated",
            self._backend.decode(result.tokens),
            reason="" if result.finished else f"the reply was cut at {request.cap} tokens",
            input_tokens=len(request.prompt),
            output_tokens=len(result.tokens),
        )


def _choose_backend(checkpoint: Checkpoint, options: ModelOptions) -> Backend:
    is_t5 = checkpoint.config.get("model_type") == "t5" and (checkpoint.folder / "tokenizer.json").is_file()
    if is_t5 and options.backend != "transformers" and options.precision in (None, "int8"):
        from unmask.models.local.t5_backend import T5Backend

        return T5Backend(checkpoint)
    if options.backend == "ctranslate2":
        raise InputError(
            f"backend=ctranslate2 runs T5 models with a tokenizer.json, in int8. Leave it out for {checkpoint.name}."
        )
    if options.precision == "int8":
        from unmask.models.local.llama_backend import LlamaBackend

        return LlamaBackend(checkpoint, options)
    if not (find_spec("torch") and find_spec("transformers")):
        raise missing_extra(f"Running {checkpoint.name} in full precision", "torch")
    from unmask.models.local.torch_backend import TorchBackend

    return TorchBackend(checkpoint, options)


def load(spec: str, options: ModelOptions) -> Model:
    return LocalModel(spec, options)


def readiness() -> list[Readiness]:
    from unmask.models.local import runtime

    name = EMBEDDED_MODEL.partition(":")[2]
    checkpoint = cached_checkpoint(name)
    if checkpoint and runtime.converted_path(checkpoint).is_dir():
        embedded = Readiness("Embedded model", True, f"{name}, in {runtime.converted_path(checkpoint)}")
    elif checkpoint and checkpoint.has_weights:
        embedded = Readiness("Embedded model", True, f"{name}, downloaded; converted on first use")
    else:
        embedded = Readiness("Embedded model", False, f"{name} (1 GB) is fetched from Hugging Face on first use")
    return [embedded, _gpu_readiness()]


def _gpu_readiness() -> Readiness:
    from unmask.models.local import gpu, runtime

    trials = {"The embedded models": runtime.gpu_trial()}
    is_there = runtime.gpu_trial() != gpu.Trial("cpu")
    if find_spec("torch") and (is_there or sys.platform == "darwin"):  # importing it takes seconds
        trials["Chat models"] = gpu.torch_trial()
    if set(trials.values()) == {gpu.Trial("cpu")}:
        return Readiness("GPU", False, "no CUDA device, so local models run on the CPU")
    details = []
    for models, (device, fault) in trials.items():
        if device != "cpu":
            details.append(f"{models} run on it.")
        elif fault:
            details.append(f"{models} run on the CPU: {fault.rstrip('.')}.")
        else:
            details.append(f"{models} run on the CPU.")
    return Readiness("GPU", not any(trial.fault for trial in trials.values()), " ".join(details))
