"""A chat model through Unmask's engine and store, against plain batched transformers, on the same prompts.

python -m tests.benchmarks.chat_model [--model NAME] [--prompts N] [--tokens N] [--repeats N] [--cpu-time]
"""

import argparse
import io
import random
import tempfile
import time
from contextlib import redirect_stderr
from pathlib import Path
from typing import NamedTuple

import torch
import transformers
from more_itertools import chunked

from helpers.engine import Engine
from helpers.models import Request, load_model
from tests.support.random_models import save_random_model

SHAPES = {  # those of SmolLM2: width, width of the feed-forward part, layers, heads, heads of keys and values
    "random:135m": (576, 1536, 30, 9, 3),
    "random:1.7b": (2048, 8192, 24, 32, 32),
}
INSTRUCTIONS, EXAMPLES, QUESTIONS = 40, 1000, (200, 440)  # tokens


class Work(NamedTuple):
    name: str
    opening: int = INSTRUCTIONS
    cap: int = 0  # 0 for scoring
    temperature: float = 0
    mean_length: int = 0  # of replies that end at random; otherwise all run to the cap


def works(tokens):
    return [
        Work("Scoring options"),
        Work(f"Scoring after {EXAMPLES:,} tokens of worked examples", opening=EXAMPLES),
        Work(f"Greedy replies of {tokens} tokens", cap=tokens),
        Work(f"Sampled replies of {tokens} tokens", cap=tokens, temperature=1),
        Work(f"Sampled replies that end at random, within {2 * tokens}", INSTRUCTIONS, 2 * tokens, 1, tokens // 2),
    ]


def random_model(name, folder):
    sizes = ("hidden_size", "intermediate_size", "num_hidden_layers", "num_attention_heads", "num_key_value_heads")
    settings = {"vocab_size": 49152, "max_position_embeddings": 8192, "tie_word_embeddings": True}
    config = transformers.LlamaConfig(**dict(zip(sizes, SHAPES[name], strict=True)), **settings)
    save_random_model(folder, config, 0, "cuda" if torch.cuda.is_available() else "cpu", torch.bfloat16)
    return folder


def draw_requests(tokenizer, work, count):
    draw = random.Random(0)

    def words(length):
        return tokenizer.decode(draw.choices(range(300, 20_000), k=length))

    opening = words(work.opening)
    details = {"max_tokens": work.cap} if work.cap else {"choices": tuple(words(1) for _ in range(4))}
    return [Request.of(f"{opening} {words(draw.randint(*QUESTIONS))}", **details) for _ in range(count)]


def ours(model, requests, work):
    with tempfile.TemporaryDirectory() as folder, redirect_stderr(io.StringIO()):  # the progress bar
        replies = Engine(Path(folder, "replies.sqlite")).ask(model, requests)
    assert {reply.status for reply in replies} <= {"complete", "truncated"}, replies[0]
    return sum(reply.output_tokens for reply in replies) if work.cap else len(replies)


@torch.inference_mode()
def plain(model, requests, work):
    """With the same weights, and sorted by length to spare padding."""
    network, tokenizer = model._backend._model, model._backend._tokenizer
    size = (32 if work.cap else 8) if network.device.type == "cpu" else (256 if work.cap else 64)
    chats = [[message._asdict() for message in request.messages] for request in requests]
    prompts = tokenizer.apply_chat_template(chats, add_generation_prompt=True, return_dict=True).input_ids
    ends = torch.tensor(network.generation_config.eos_token_id or [-1], device=network.device)
    count = 0
    for batch in chunked(sorted(map(torch.tensor, prompts), key=len), size):
        ids = torch.nn.utils.rnn.pad_sequence(batch, True, -1, "left").to(network.device)
        inputs = {"input_ids": ids.clamp(min=0), "attention_mask": (ids >= 0).long()}
        if work.cap:
            sampling = {"do_sample": True, "temperature": work.temperature, "top_k": 0} if work.temperature else {}
            written = network.generate(**inputs, **sampling, max_new_tokens=work.cap)[:, ids.shape[1] :]
            count += (torch.isin(written, ends).cumsum(1) == 0).sum().item()
            tokenizer.batch_decode(written)
        else:
            options = [tokenizer.encode(choice, add_special_tokens=False)[0] for choice in requests[0].choices]
            count += len(network(**inputs, logits_to_keep=1, use_cache=False).logits[:, -1, options].argmax(1).tolist())
    return count


def best_rate(run, model, requests, work, arguments):
    clock, rates = time.process_time if arguments.cpu_time else time.perf_counter, []
    for _ in range(arguments.repeats):
        start = clock()
        rates.append(run(model, requests, work) / (clock() - start))
        model._backend.rest()
    return max(rates)


def compare(name, work, arguments):
    model = load_model(f"local:{name}", {"temperature": work.temperature})
    settings, words = model._backend._model.generation_config, len(model._backend._tokenizer)
    settings.eos_token_id = list(range(words - words // work.mean_length, words)) if work.mean_length else None
    requests = draw_requests(model._backend._tokenizer, work, arguments.prompts)
    model.complete([Request.of(requests[0].messages[0].content[:50], max_tokens=2)])  # moves the weights to the GPU
    return [best_rate(run, model, requests, work, arguments) for run in (ours, plain)]


def main():
    on_gpu = torch.cuda.is_available()
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    known = f"a Hugging Face model or a folder; {' and '.join(SHAPES)} have random weights and need no download"
    parser.add_argument("--model", default="random:1.7b" if on_gpu else "random:135m", help=known)
    parser.add_argument("--prompts", type=int, default=1024 if on_gpu else 16)
    parser.add_argument("--tokens", type=int, default=128 if on_gpu else 32, help="in a reply")
    parser.add_argument("--repeats", type=int, default=2 if on_gpu else 1, help="the quickest counts")
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine, with OMP_NUM_THREADS=1")
    arguments = parser.parse_args()
    transformers.logging.disable_progress_bar()
    with tempfile.TemporaryDirectory() as folder:
        name = random_model(arguments.model, folder) if arguments.model in SHAPES else arguments.model
        device = torch.cuda.get_device_name() if on_gpu else "CPU"
        print(f"{arguments.model} on {device}, PyTorch {torch.__version__}, transformers {transformers.__version__}\n")
        print(f"| {arguments.prompts:,} prompts | A second | Unmask | Plain transformers | Against plain |")
        print("|---|---|--:|--:|--:|")
        for work in works(arguments.tokens):
            our_rate, plain_rate = compare(name, work, arguments)
            rates = " | ".join(f"{rate:,.0f}" if rate >= 100 else f"{rate:.3g}" for rate in (our_rate, plain_rate))
            unit = "tokens" if work.cap else "prompts"
            print(f"| {work.name} | {unit} | {rates} | {our_rate / plain_rate:.2f} × |", flush=True)


if __name__ == "__main__":
    main()
