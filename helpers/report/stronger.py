"""A model to try next, chosen from what is ready on this machine."""

import os
import shlex
import shutil
from collections.abc import Iterator
from importlib.util import find_spec
from typing import NamedTuple

from helpers.core.advice import advice
from helpers.core.workbench import load_dotenv
from helpers.models import EXAMPLE_MODEL
from helpers.report.results import Results

_TO_PULL = "llama3.2:3b"
_ON_A_GPU, _ITS_BYTES = "local:Qwen/Qwen3-4B-Instruct-2507", 10 * 2**30


class _Way(NamedTuple):
    spec: str
    lead: str  # the words before the command
    reasons: bool = False  # whether it must be told to write its working, and not only score the options


def stronger_model(results: Results) -> str:
    """A sentence with one command. Of all services, it asks only the user's Ollama, for the names of its models."""
    tried = {label.partition(" [")[0].removesuffix(":latest") for label in results.models}
    way = next((way for way in _ways() if way.spec.removesuffix(":latest") not in tried), None)
    if not way:
        return "Try a stronger model."
    command = results.again(f"--model {shlex.quote(way.spec)}" + " --model-option answer_by=generating" * way.reasons)
    option = ' and `model_options = {"answer_by": "generating"}`' * way.reasons
    notebook = f'`models = ["{way.spec}"]`{option} in 05_decode.ipynb'
    return f"{way.lead}: {advice(command=command, notebook=notebook)}."


def _ways() -> Iterator[_Way]:
    """What is there first, and of that the free before the paid."""
    load_dotenv()
    if shutil.which("ollama") or os.environ.get("OLLAMA_HOST"):
        from helpers.models.providers.ollama import chat_models

        yield from (_Way(f"ollama:{name}", "Try a model that your Ollama has") for name in chat_models())
    if _has_room_on_a_gpu():
        yield _Way(_ON_A_GPU, "Try a stronger model on your GPU (a download of 8 GB)", reasons=True)
    # At another address, the key is for a server whose models we don't know.
    if os.environ.get("OPENAI_API_KEY") and not {"OPENAI_BASE_URL", "OPENAI_API_BASE"} & os.environ.keys():
        yield _Way(EXAMPLE_MODEL, "Try a stronger model with your OpenAI key (paid)")
    if os.environ.get("ANTHROPIC_API_KEY") and "ANTHROPIC_BASE_URL" not in os.environ:
        yield _Way("anthropic:claude-haiku-4-5", "Try a stronger model with your Anthropic key (paid)")
    pull = f"start Ollama (free, from ollama.com), run `ollama pull {_TO_PULL}`, and then"
    yield _Way(f"ollama:{_TO_PULL}", f"No stronger model is set up here. To try one, {pull}")
    yield _Way(EXAMPLE_MODEL, "To try a stronger model (paid), put OPENAI_API_KEY in .env, and then")


def _has_room_on_a_gpu() -> bool:
    if not (shutil.which("nvidia-smi") and find_spec("torch") and find_spec("transformers")):
        return False
    import torch

    from helpers.models.local.gpu import torch_trial

    if torch_trial().device != "cuda":
        return False
    return bool(torch.cuda.is_bf16_supported() and torch.cuda.mem_get_info()[0] >= _ITS_BYTES)
