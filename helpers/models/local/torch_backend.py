"""Any text model that transformers can run: chat models, base models and encoder-decoders."""

import re
import threading
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import cached_property
from typing import Any

import jinja2
import numpy as np
import torch
import transformers

from helpers.core.advice import tell_once
from helpers.core.errors import InputError
from helpers.models.base import Message, ServiceError
from helpers.models.local import eight_bits, gpu
from helpers.models.local.backend import T5_WINDOW, Order, Tokens, plain_text
from helpers.models.local.batches import Batches, Result, is_out_of_memory
from helpers.models.local.checkpoint import Checkpoint
from helpers.models.local.hub import first_line
from helpers.models.local.slots import Slots

_WRITERS = ("ForCausalLM", "LMHeadModel", "ForConditionalGeneration", "MTModel")
_WINDOW_KEYS = ("max_position_embeddings", "n_positions", "max_seq_len", "seq_length")
_SMALLER = "Use a smaller model, or a quantised one through ollama:."
_LARGE_ON_A_CPU = 10**9  # bytes of weights
_ANSWER_CUE = "\n\nAnswer:"  # a base model only continues text, so it is shown where the reply starts
_TODAY = datetime(2026, 1, 1)  # Some chat templates tell the date, which would change the replies from day to day.
_CALL_FOR_DATE = re.compile(r"""strftime_now\(\s*(["'])(.*?)\1\s*\)""")
# How a chat template may end, and what takes the model from there to its answer.
_OPEN_THINKING = {
    r"<((?:\w+:)?(?:think|thinking|thought|reasoning))>\s*\Z": r"\n</\1>\n\n",
    r"\[THINK]\s*\Z": "[/THINK]",
    r"<\|start\|>assistant\Z": "<|channel|>final<|message|>",  # gpt-oss, which would choose its analysis channel
}


class TorchBackend:
    def __init__(
        self,
        checkpoint: Checkpoint,
        *,
        thinks: bool,
        answers_at_once: bool = False,
        precision: str | None = None,
        batch_gb: float | None = None,
    ) -> None:
        self._checkpoint = checkpoint
        self._batch_bytes = batch_gb and batch_gb * 1e9
        self._thinks = thinks
        kinds = checkpoint.config.get("architectures") or []
        if kinds and not any(kind.endswith(_WRITERS) for kind in kinds):
            raise InputError(f"{checkpoint.name} is a {kinds[0]}, which writes no text. Name a language model.")
        config = self._load(transformers.AutoConfig, "the settings")
        self._tokenizer = self._load(transformers.AutoTokenizer, "the tokenizer")
        if not self._tokenizer.encode("text", add_special_tokens=False):
            raise checkpoint.damaged("the tokenizer", "it has no vocabulary")
        self.reply_shares_window = not config.is_encoder_decoder
        self._is_base = self.reply_shares_window and not self._tokenizer.chat_template
        stated = [getattr(config.get_text_config(), key, None) for key in _WINDOW_KEYS]
        # A T5's config names a number of positions that binds nothing.
        self.hard_window = any(stated) and not hasattr(config, "relative_attention_num_buckets")
        self.window: int = next(filter(None, stated)) if self.hard_window else T5_WINDOW
        self._closing = self._close_thinking() if answers_at_once and self._tokenizer.chat_template else ""
        if precision == "int8":
            eight_bits.check_supported()
        self._device = "cpu" if precision == "int8" else gpu.torch_trial().announced(f"{checkpoint.name} runs")
        halves = self._device == "cuda" and torch.cuda.is_bf16_supported()
        self._precision = precision or ("bfloat16" if halves else "float32")
        self._may_shrink = not precision and self._device == "cpu" and eight_bits.is_supported()
        self.scored_at_once = 512 if self._device == "cuda" else 32
        self._batches: Batches | None = None
        self._busy = threading.Lock()  # `rest` may still be running when the last reply has been handed over

    def identity(self) -> dict[str, Any]:
        closing = {"thinking_closed_by": self._closing} if self._closing else {}
        return {"backend": "transformers", "precision": self._precision, "think": self._thinks, **closing}

    def fetch(self) -> None:
        self._checkpoint.weight_files()

    def round_trip(self, text: str) -> str | None:
        tokens = self._plain_tokens(text)
        return None if self._tokenizer.unk_token_id in tokens else self.decode(tokens)

    def encode_prompts(self, conversations: Sequence[Sequence[Message]]) -> list[Tokens]:
        if is_chat := bool(self._tokenizer.chat_template):
            texts = [self._chat_text(messages) + self._closing for messages in conversations]
        else:
            texts = [plain_text(messages) + _ANSWER_CUE * self._is_base for messages in conversations]
        encoded = self._tokenizer(texts, add_special_tokens=not is_chat, return_attention_mask=False, verbose=False)
        return list(map(tuple, encoded.input_ids))

    def encode_choice(self, choice: str) -> Tokens:
        if self._is_base:
            return self._plain_tokens(f"{_ANSWER_CUE} {choice}")[len(self._plain_tokens(_ANSWER_CUE)) :]
        if self.reply_shares_window:
            return self._plain_tokens(choice)
        # A decoder may open with a token of its own, as BART's does.
        target = self._tokenizer(text_target=choice).input_ids
        return tuple(token for token in target if token != self._tokenizer.eos_token_id)

    def decode(self, tokens: Tokens) -> str:
        return str(self._tokenizer.decode(list(tokens), skip_special_tokens=True, clean_up_tokenization_spaces=False))

    def next_logits(self, prompts: Sequence[Tokens], starts: Sequence[Tokens]) -> np.ndarray:
        with self._busy:
            return self._run(lambda batches: batches.next_logits(prompts, starts))

    def write(self, orders: Sequence[Order]) -> None:
        with self._busy:
            self._run(lambda batches: batches.write(orders))

    def rest(self) -> None:
        with self._busy:
            if self._batches:
                self._batches.rest()

    def _run(self, work: Callable[[Batches], Result]) -> Result:
        """The precision stays the GPU's after a move to the CPU, since the replies are stored under it."""
        try:
            if not self._batches:
                slots = Slots(self._model.to(self._device), self._batch_bytes)
                self._batches = slots if slots.suits() else Batches(self._model, self._batch_bytes)
            return work(self._batches)
        except RuntimeError as error:
            is_full = is_out_of_memory(error)
            if self._device == "cpu":
                if is_full:
                    raise ServiceError(f"{self._checkpoint.name} does not fit in memory. {_SMALLER}") from error
                raise
            fault = f"its memory is too small. {_SMALLER}" if is_full else f"{first_line(error)}. {gpu.OTHER_PYTORCH}"
        self._device = gpu.Trial("cpu", fault).announced(f"{self._checkpoint.name} runs")
        self._batches, self.scored_at_once = None, 32
        vars(self).pop("_model", None)  # loaded anew, since a GPU that has failed may give nothing back
        return self._run(work)

    @cached_property
    def _model(self) -> Any:
        size = sum(path.stat().st_size for path in self._checkpoint.weight_files())
        if self._may_shrink and size > _LARGE_ON_A_CPU:
            tell_once(
                f"{self._checkpoint.name} runs in float32. For less time and memory: --model-option precision=int8"
            )
        model = self._in_eight_bits() if self._precision == "int8" else self._weights(self._precision)
        own = model.generation_config
        ends = own.eos_token_id if isinstance(own.eos_token_id, list) else [own.eos_token_id]
        ends = sorted({*ends, self._tokenizer.eos_token_id} - {None})
        # The checkpoint's own beams, penalties and sampling would shape replies behind the user's back.
        model.generation_config = transformers.GenerationConfig(
            eos_token_id=ends or None,
            pad_token_id=self._tokenizer.pad_token_id or 0,
            decoder_start_token_id=own.decoder_start_token_id,
        )
        return model

    def _weights(self, dtype: str) -> Any:
        transformers.logging.disable_progress_bar()
        kind = transformers.AutoModelForCausalLM if self.reply_shares_window else transformers.AutoModelForSeq2SeqLM
        # Kernels are code from the Hub, and would be chosen for the CPU, on which the weights are loaded.
        model, report = self._load(kind, "the weights", dtype=dtype, output_loading_info=True, use_kernels=False)
        if report["missing_keys"]:  # transformers would fill them in at random
            raise self._checkpoint.damaged("the weights", f"{min(report['missing_keys'])} is missing")
        return model

    def _in_eight_bits(self) -> Any:
        names = ["input_ids"] if self.reply_shares_window else ["input_ids", "decoder_input_ids"]
        tokens = torch.tensor(self.encode_prompts([[Message("user", eight_bits.SAMPLE)]]))[:, : self.window]
        model = eight_bits.in_eight_bits(lambda: self._weights("auto"), dict.fromkeys(names, tokens))
        try:
            with torch.inference_mode():
                model(**dict.fromkeys(names, tokens[:, :2]))
        except AttributeError as error:  # Some families read a layer's weights, and don't call it.
            raise InputError(f"{self._checkpoint.name} can't run with precision=int8. Leave that out.") from error
        return model

    def _load(self, kind: Any, part: str, **settings: Any) -> Any:
        try:
            return kind.from_pretrained(self._checkpoint.folder, trust_remote_code=False, **settings)
        except Exception as error:  # each format's reader raises its own
            raise self._checkpoint.damaged(part, error) from error

    def _plain_tokens(self, text: str) -> Tokens:
        return tuple(self._tokenizer.encode(text, add_special_tokens=False, verbose=False))

    @cached_property
    def _template(self) -> str:
        return _CALL_FOR_DATE.sub(lambda call: repr(_TODAY.strftime(call[2])), self._tokenizer.get_chat_template())

    def _chat_text(self, messages: Sequence[Message]) -> str:
        try:
            turns = [message._asdict() for message in messages]
            settings = {"tokenize": False, "add_generation_prompt": True, "enable_thinking": self._thinks}
            return str(self._tokenizer.apply_chat_template(turns, chat_template=self._template, **settings))
        except jinja2.TemplateError as error:
            if len(messages) < 2 or messages[0].role != "system":
                raise InputError(f"The chat template of {self._checkpoint.name} refuses the prompt: {error}") from error
            return self._chat_text([Message("user", plain_text(messages[:2])), *messages[2:]])

    def _close_thinking(self) -> str:
        """Some templates open the thinking whatever they are told, and an option's letter would be scored inside it."""
        text = self._chat_text([Message("system", "Be brief."), Message("user", "Hello.")])
        found = (match.expand(closing) for end, closing in _OPEN_THINKING.items() if (match := re.search(end, text)))
        return next(found, "")
