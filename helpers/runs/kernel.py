"""The kernel that `unmask` runs a notebook in. It ends the moment that `unmask` does, however that happens."""

import importlib
import json
import os
import select
import sys
import threading
import time
from contextlib import suppress

from helpers.core.startup import tune_interpreter
from helpers.runs.spare import WAIT_FLAG


def _end_with(parent: int) -> None:
    # ipykernel's own watcher looks once a second, which is long enough to pay for hundreds of requests.
    while os.getppid() == parent:
        time.sleep(0.05)
    os._exit(1)


def _wait_as_spare(modules: list[str]) -> None:
    inherited = set(os.environ)
    # ipykernel sets this too late for a matplotlib that is already imported.
    os.environ["MPLBACKEND"] = os.environ.get("MPLBACKEND") or "module://matplotlib_inline.backend_inline"
    for module in modules:
        if not select.select([sys.stdin], [], [], 0)[0]:
            with suppress(Exception):  # the cell that imports it will show the error
                importlib.import_module(module)
    orders = json.loads(sys.stdin.buffer.read() or sys.exit(1))
    for name in inherited - set(orders["variables"]):
        os.environ.pop(name, None)
    os.environ.update(orders["variables"])
    os.chdir(orders["folder"])
    sys.argv[1:] = orders["arguments"]


if __name__ == "__main__":
    tune_interpreter()
    if os.name == "posix":
        threading.Thread(target=_end_with, args=(int(os.environ["JPY_PARENT_PID"]),), daemon=True).start()
    sys.modules["debugpy"] = None  # type: ignore[assignment]  # slow to import, and no debugger attaches here
    importlib.import_module("ipykernel.debugger")
    del sys.modules["debugpy"]
    from ipykernel.kernelapp import launch_new_instance

    if sys.argv[1:2] == [WAIT_FLAG]:
        _wait_as_spare(sys.argv[2:])
    launch_new_instance()
