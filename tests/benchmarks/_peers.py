"""Other tools, in an environment of their own, set to send a file of prompts and score the replies."""

import json
import os
import subprocess
import sys
import tempfile
import venv
from contextlib import contextmanager
from pathlib import Path

PEERS_VARIABLE = "UNMASK_BENCH_PEERS"
REQUIREMENTS = {"lm-eval": ["lm-eval[api]==0.4.13"], "inspect-ai": ["inspect-ai==0.3.298", "openai"]}
MODEL = "gpt-4o-mini"
_ANSWER = r'"answer": (\d+)'
_INSPECT_TASK = f"""
from inspect_ai import Task, task
from inspect_ai.dataset import FieldSpec, json_dataset
from inspect_ai.scorer import pattern

@task
def masked():
    return Task(json_dataset("prompts.jsonl", FieldSpec(input="prompt", target="gold")), scorer=pattern({_ANSWER!r}))
"""
_BARE_CLIENT = f"""
import asyncio, json, os, sys
import aiohttp

async def main():
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=int(sys.argv[1]))) as session:
        async def ask(line):
            body = {{"model": {MODEL!r}, "messages": [{{"role": "user", "content": json.loads(line)["prompt"]}}]}}
            async with session.post(os.environ["OPENAI_BASE_URL"] + "/chat/completions", json=body) as response:
                return (await response.json())["choices"]
        await asyncio.gather(*map(ask, open("prompts.jsonl")))

asyncio.run(main())
"""


@contextmanager
def peers_folder():
    """The folder that UNMASK_BENCH_PEERS names, which is kept, or else one that is thrown away."""
    with tempfile.TemporaryDirectory(prefix="unmask-peers-") as throwaway:
        yield Path(os.environ.get(PEERS_VARIABLE) or throwaway).expanduser().absolute()


def install(peer, folder):
    if peer not in REQUIREMENTS or (folder / "bin" / peer.removesuffix("-ai")).exists():
        return
    print(f"Installing {peer} in {folder}", file=sys.stderr)
    if not (folder / "pyvenv.cfg").exists():
        venv.create(folder, with_pip=True)
    pip = subprocess.run([folder / "bin" / "pip", "install", *REQUIREMENTS[peer]], capture_output=True, text=True)
    if pip.returncode:
        raise SystemExit(pip.stderr[-2000:])


def peer_command(peer, peers, folder, prompts, server, at_once):
    """Lays out the peer's task in `folder`. Returns its command, and the variables that keep it off the network."""
    folder.mkdir(exist_ok=True)
    data = folder / "prompts.jsonl"
    if not data.exists():  # lm-eval converts it once, and again if it is touched
        data.write_text("".join(json.dumps({"prompt": prompt, "gold": "1"}) + "\n" for prompt in prompts))
    variables = {"HF_HOME": str(folder), "XDG_DATA_HOME": str(folder), "HF_HUB_OFFLINE": "1", **server.environment}
    if peer == "aiohttp":
        return [sys.executable, "-c", _BARE_CLIENT, str(at_once)], variables
    if peer == "inspect-ai":
        (folder / "masked.py").write_text(_INSPECT_TASK)
        words = f"eval masked.py --model openai/{MODEL} -M responses_api=false --max-connections {at_once}"
        return [peers / "bin" / "inspect", *words.split(), "--display", "none"], variables
    (folder / "masked.yaml").write_text(json.dumps(_lm_eval_task(data)))
    settings = f"model={MODEL},base_url={server.url}/v1/chat/completions,num_concurrent={at_once}"
    words = f"--model local-chat-completions --model_args {settings} --apply_chat_template --tasks masked.yaml"
    return [peers / "bin" / "lm-eval", *words.split()], variables


def _lm_eval_task(data):
    return {
        "task": "masked",
        "dataset_path": "json",
        "dataset_kwargs": {"data_files": {"test": str(data)}},
        "test_split": "test",
        "output_type": "generate_until",
        "doc_to_text": "prompt",
        "doc_to_target": "gold",
        "generation_kwargs": {"until": [], "temperature": 0},
        "filter_list": [
            {"name": "answer", "filter": [{"function": "regex", "regex_pattern": _ANSWER}, {"function": "take_first"}]}
        ],
        "metric_list": [{"metric": "exact_match", "aggregation": "mean", "higher_is_better": True}],
    }
