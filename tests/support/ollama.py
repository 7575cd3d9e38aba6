"""A real Ollama on a free loopback port, serving SmolLM2-135M-Instruct.

    from tests.support.ollama import ollama_server  # noqa: F401

    def test_something(ollama_server, monkeypatch):
        monkeypatch.setenv("OLLAMA_HOST", ollama_server.url)
        model = load_model(f"ollama:{ollama_server.model}")

It also answers OpenAI's protocol at `url + "/v1"` and Anthropic's at `url`.
"""

import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import httpx2
import pytest
from filelock import FileLock

CACHE = Path(__file__).resolve().parents[2] / ".cache"
WEIGHTS = "HuggingFaceTB/SmolLM2-135M-Instruct"
MODEL = "smollm2-test"
_MODELFILE = '''FROM ./weights
TEMPLATE """{{ range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}<|im_end|>
{{ end }}<|im_start|>assistant
"""
PARAMETER stop <|im_end|>
PARAMETER num_thread 1
'''


class OllamaServer(NamedTuple):
    url: str
    model: str


def find_ollama():
    cached = CACHE / "ollama" / "bin" / "ollama"
    return os.environ.get("UNMASK_TEST_OLLAMA") or (str(cached) if cached.is_file() else shutil.which("ollama"))


@contextmanager
def running_ollama(binary, weights=WEIGHTS, home=CACHE / "ollama-home"):
    home.mkdir(parents=True, exist_ok=True)
    environment = os.environ | {
        "HOME": str(home),
        "OLLAMA_MODELS": str(home / "models"),
        "OLLAMA_HOST": "127.0.0.1:0",
        "OLLAMA_NO_CLOUD": "1",
        "OLLAMA_NOPRUNE": "1",  # or a server that starts would delete what another is importing
    }
    with tempfile.NamedTemporaryFile() as log:
        server = subprocess.Popen([binary, "serve"], env=environment, stdout=log, stderr=log, start_new_session=True)
        try:
            url = _wait_for_url(server, Path(log.name))
            with FileLock(home / "import.lock"):
                if MODEL not in httpx2.get(f"{url}/api/tags", timeout=120).text:
                    _import_model(binary, environment | {"OLLAMA_HOST": url}, weights)
            yield OllamaServer(url, MODEL)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGKILL)  # its own group, which holds the model's runner too
            server.wait()


def _wait_for_url(server, log):
    deadline = time.monotonic() + 120
    while server.poll() is None and time.monotonic() < deadline:
        if listening := re.search(r"Listening on (127\.0\.0\.1:\d+) ", log.read_text(errors="replace")):
            return f"http://{listening[1]}"
        time.sleep(0.1)
    raise RuntimeError(f"Ollama did not start:\n{log.read_text(errors='replace')[-2000:]}")


def _import_model(binary, environment, name):
    from huggingface_hub import snapshot_download

    weights = snapshot_download(name, allow_patterns=["*.json", "model.safetensors"], ignore_patterns=["*/*"])
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(weights, Path(folder) / "weights")  # Ollama refuses the download cache's links
        (Path(folder) / "Modelfile").write_text(_MODELFILE)
        command = [binary, "create", MODEL, "-q", "q8_0"]
        result = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    if result.returncode:
        raise RuntimeError(f"Ollama could not import {name}:\n{result.stderr[-2000:]}")


@pytest.fixture(scope="session")
def ollama_server():
    binary = find_ollama()
    if binary is None:
        pytest.skip("needs Ollama: put it on the PATH, or set UNMASK_TEST_OLLAMA to the program")
    with running_ollama(binary) as server:
        yield server
