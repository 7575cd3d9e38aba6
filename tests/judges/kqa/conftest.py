from tests.support.browser import browser, page  # noqa: F401
from tests.support.ollama import ollama_server  # noqa: F401
from tests.support.scripted_server import server  # noqa: F401
