"""The kernel that `unmask` runs a notebook in. It ends the moment that `unmask` does, however that happens."""

import os
import threading
import time

from helpers.core.startup import tune_interpreter


def _end_with(parent: int) -> None:
    # ipykernel's own watcher looks once a second, which is long enough to pay for hundreds of requests.
    while os.getppid() == parent:
        time.sleep(0.05)
    os._exit(1)


if __name__ == "__main__":
    tune_interpreter()
    if os.name == "posix":
        threading.Thread(target=_end_with, args=(int(os.environ["JPY_PARENT_PID"]),), daemon=True).start()
    from ipykernel.kernelapp import launch_new_instance

    launch_new_instance()
