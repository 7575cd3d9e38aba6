import os
import socket
import sys
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[1]
_MIRROR = Path(os.environ.get("UNMASK_DATA_MIRROR") or REPOSITORY.parent / "shared" / "data").resolve()
_SERVICE_VARIABLES = ("OPENAI_", "AZURE_OPENAI_", "ANTHROPIC_", "OLLAMA_HOST", "UNMASK_DATA_")

# No test may reach the developer's own accounts or servers, not even from a fixture of wide scope.
for _name in [name for name in os.environ if name.startswith(_SERVICE_VARIABLES)]:
    del os.environ[_name]
os.environ.setdefault("MPLBACKEND", "Agg")


@pytest.fixture(scope="session")
def refusing_address():
    """A port that refuses every connection. It stays bound, so that no other server can come to listen there."""
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{not_listening.getsockname()[1]}"


@pytest.fixture(scope="session", autouse=True)
def _no_servers_but_our_own(refusing_address):
    """Without the mirror, a download would go to GitHub. A report on a model at chance asks Ollama for its models."""
    os.environ["UNMASK_DATA_URL"] = os.environ["OLLAMA_HOST"] = f"http://{refusing_address}"


@pytest.fixture(autouse=True)
def _usual_address(request, monkeypatch):
    if "usual_address" in request.node.name:  # such a test spells it, and contacts nothing
        monkeypatch.delenv("OLLAMA_HOST")


@pytest.fixture(scope="session")
def mirror_folder():
    if not _MIRROR.is_dir():
        pytest.skip("needs the public data: set UNMASK_DATA_MIRROR to a folder laid out as <owner>/<repo>/<path>")
    return _MIRROR


@pytest.fixture
def mirror(mirror_folder, monkeypatch):
    """The folder of real data, which the product then reads in place of downloading."""
    monkeypatch.setenv("UNMASK_DATA_MIRROR", str(mirror_folder))
    return mirror_folder


@pytest.fixture(autouse=True)
def _empty_workbench(tmp_path, monkeypatch):
    """Each test runs in an empty folder, away from the clone's .env, models.toml and outputs."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def _no_models_left_behind(tmp_path_factory):
    """A `python:` model's folder joins the import path, where a later test would find this one's file."""
    yield
    sys.path[:] = [entry for entry in sys.path if not Path(entry).is_relative_to(tmp_path_factory.getbasetemp())]
