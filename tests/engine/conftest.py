import pytest

from helpers.engine import Engine
from tests.support.scripted_server import server  # noqa: F401


@pytest.fixture
def store(tmp_path):
    return tmp_path / "outputs" / "replies.sqlite"


@pytest.fixture
def engine(store):
    return Engine(store)
