import pytest

from helpers.engine import Engine
from tests.support.scripted_server import server  # noqa: F401


@pytest.fixture
def engine(tmp_path):
    return Engine(tmp_path / "replies.sqlite")
