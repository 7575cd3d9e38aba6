"""Any text model that transformers can run: chat models, base models and encoder-decoders."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import jinja2
import numpy as np
import torch
import transformers

from helpers.core.errors import InputError
from helpers.models.base import Message, ServiceError
from helpers.models.local import gpu
from helpers.models.local.backend import T5_WINDOW, Generated, Sampling, Tokens, plain_text
from helpers.models.local.checkpoint import Checkpoint

_WRITERS = ("ForCausalLM", "LMHeadModel", "ForConditionalGeneration", "MTModel")
_WINDOW_KEYS = ("max_position_embeddings", "n_positions", "max_seq_len", "seq_length")
_BATCH_TOKENS = {"cpu": 2048, "mps": 4096, "cuda": 8192}
_ANSWER_CUE = "\n\nAnswer:"  # a base model only continues text, so it is shown where the reply starts
# How a chat template may end, and what takes the model from there to its answer.
_OPEN_THINKING = {
    r"<((?:\w+:)?(?:think|thinking|thought|reasoning))>\s*\Z": r"\n</\1>\n\n",
    r"\[THINK]\s*\Z": "[/THINK]",
    r"<\|start\|>assistant\Z": "<|channel|>final<|message|>",  # gpt-oss, which would choose its analysis channel
}


class TorchBackend:
    def __init__(self, checkpoint: Checkpoint, *, thinks: bool, answers_at_once: bool = False) -> None:
        self._checkpoint = checkpoint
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
        self._device = gpu.torch_trial().announced(f"{checkpoint.name} runs")
        self._precision = "bfloat16" if self._device == "cuda" and torch.cuda.is_bf16_supported() else "float32"

    def identity(self) -> dict[str, Any]:
        closing = {"thinking_closed_by": self._closing} if self._closing else {}
        return {"backend": "transformers", "precision": self._precision, "think": self._thinks, **closing}

    def fetch(self) -> None:
        self._checkpoint.weight_files()

    def round_trip(self, text: str) -> str | None:
        tokens = self._plain_tokens(text)
        return None if self._tokenizer.unk_token_id in tokens else self.decode(tokens)

    def encode_prompt(self, messages: Sequence[Message]) -> Tokens:
        if self._tokenizer.chat_template:
            return self._plain_tokens(self._chat_text(messages) + self._closing)
        return tuple(self._tokenizer.encode(plain_text(messages) + _ANSWER_CUE * self._is_base, verbose=False))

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
        rows: dict[int, np.ndarray] = {}
        for batch in self._batches(prompts, [len(start) for start in starts]):
            output = self._run([prompts[i] for i in batch], [starts[i] for i in batch], 1, output_logits=True)
            rows.update(zip(batch, output.logits[0].float().cpu().numpy(), strict=True))
        return np.stack([rows[index] for index in range(len(prompts))])

    def generate(self, prompts: Sequence[Tokens], cap: int) -> list[Generated]:
        results: dict[int, Generated] = {}
        for batch in self._batches(prompts, [cap] * len(prompts)):
            results.update(zip(batch, self._continue([prompts[index] for index in batch], cap), strict=True))
        return [results[index] for index in range(len(prompts))]

    def sample(self, prompt: Tokens, cap: int, sampling: Sampling) -> Generated:
        _ = self._model  # loading draws random numbers
        torch.manual_seed(sampling.seed)
        settings = {"do_sample": True, "top_k": 0, "top_p": sampling.top_p, "temperature": sampling.temperature}
        return self._continue([prompt], cap, **settings)[0]

    @cached_property
    def _model(self) -> Any:
        self.fetch()
        transformers.logging.disable_progress_bar()
        kind = transformers.AutoModelForCausalLM if self.reply_shares_window else transformers.AutoModelForSeq2SeqLM
        model, report = self._load(kind, "the weights", dtype=self._precision, output_loading_info=True)
        if report["missing_keys"]:  # transformers would fill them in at random
            raise self._checkpoint.damaged("the weights", f"{min(report['missing_keys'])} is missing")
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

    def _load(self, kind: Any, part: str, **settings: Any) -> Any:
        try:
            return kind.from_pretrained(self._checkpoint.folder, trust_remote_code=False, **settings)
        except Exception as error:  # each format's reader raises its own
            raise self._checkpoint.damaged(part, error) from error

    def _plain_tokens(self, text: str) -> Tokens:
        return tuple(self._tokenizer.encode(text, add_special_tokens=False, verbose=False))

    def _chat_text(self, messages: Sequence[Message]) -> str:
        try:
            turns = [message._asdict() for message in messages]
            settings = {"tokenize": False, "add_generation_prompt": True, "enable_thinking": self._thinks}
            return str(self._tokenizer.apply_chat_template(turns, **settings))
        except jinja2.TemplateError as error:
            if len(messages) < 2 or messages[0].role != "system":
                raise InputError(f"The chat template of {self._checkpoint.name} refuses the prompt: {error}") from error
            return self._chat_text([Message("user", plain_text(messages[:2])), *messages[2:]])

    def _close_thinking(self) -> str:
        """Some templates open the thinking whatever they are told, and an option's letter would be scored inside it."""
        text = self._chat_text([Message("system", "Be brief."), Message("user", "Hello.")])
        found = (match.expand(closing) for end, closing in _OPEN_THINKING.items() if (match := re.search(end, text)))
        return next(found, "")

    def _batches(self, prompts: Sequence[Tokens], extras: Sequence[int]) -> Iterator[list[int]]:
        """Positions of prompts of like length, and with the same number of tokens to follow."""
        for extra in sorted(set(extras)):
            waiting = [index for index in range(len(prompts)) if extras[index] == extra]
            waiting.sort(key=lambda index: -len(prompts[index]))
            while waiting:
                size = max(1, _BATCH_TOKENS[self._device] // (len(prompts[waiting[0]]) + extra))
                yield waiting[:size]
                del waiting[:size]

    def _continue(self, prompts: Sequence[Tokens], cap: int, **settings: Any) -> list[Generated]:
        sequences = self._run(prompts, [()] * len(prompts), cap, **settings).sequences
        given = max(map(len, prompts)) if self.reply_shares_window else 1
        ends = self._model.generation_config.eos_token_id or []
        results = []
        for tokens in sequences[:, given:].tolist():
            end = next((place for place, token in enumerate(tokens) if token in ends), None)
            results.append(Generated(tuple(tokens[:end]), end is not None))
        return results

    def _run(self, prompts: Sequence[Tokens], starts: Sequence[Tokens], cap: int, **settings: Any) -> Any:
        defaults = self._model.generation_config
        if self.reply_shares_window:
            prompts = [prompt + start for prompt, start in zip(prompts, starts, strict=True)]
        else:
            opened = [(defaults.decoder_start_token_id, *start) for start in starts]
            settings["decoder_input_ids"] = self._padded(opened, defaults.pad_token_id)
        try:
            return self._model.to(self._device).generate(
                input_ids=self._padded(prompts, defaults.pad_token_id),
                attention_mask=self._padded([(1,) * len(prompt) for prompt in prompts], 0),
                max_new_tokens=cap,
                return_dict_in_generate=True,
                **settings,
            )
        except torch.OutOfMemoryError as error:
            raise ServiceError(
                f"{self._checkpoint.name} does not fit in the GPU's memory. Use a smaller model, or a quantised one "
                "through ollama:. To run on the CPU, set CUDA_VISIBLE_DEVICES to nothing."
            ) from error

    def _padded(self, rows: Sequence[Tokens], filler: int) -> Any:
        """A decoder's padding goes first, so that every reply starts in the same column."""
        side = "left" if self.reply_shares_window else "right"
        tensors = [torch.tensor(row) for row in rows]
        return torch.nn.utils.rnn.pad_sequence(tensors, True, filler, padding_side=side).to(self._device)
