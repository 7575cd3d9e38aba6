"""A kernel's process that starts early and imports its packages, while the command or another kernel is at work."""

import json
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from subprocess import PIPE, Popen

from helpers.core.workbench import workbench_root

# -P keeps a helpers.py in the user's folder from standing in for ours.
KERNEL = (sys.executable, "-P", "-m", "helpers.runs.kernel")
WAIT_FLAG = "--wait"
_spares: list[Popen[bytes]] = []  # at most one


@contextmanager
def spare_kernels() -> Iterator[None]:
    """Ends a spare that is left over."""
    try:
        yield
    finally:
        while _spares:
            with _spares.pop() as process:
                process.kill()


def start_spare(modules: Sequence[str] = ()) -> None:
    """It imports `modules` besides what every step needs, until it is given a notebook."""
    if os.name == "posix" and not _spares:
        command = [*KERNEL, WAIT_FLAG, "helpers.study.opening", *modules]
        variables = os.environ | {"JPY_PARENT_PID": str(os.getpid())}
        _spares.append(Popen(command, stdin=PIPE, cwd=workbench_root(), env=variables, start_new_session=True))


def take_spare(command: Sequence[str], variables: Mapping[str, str], folder: object) -> Popen[bytes] | None:
    """The spare, which goes on as if `command` had started it."""
    if not _spares:
        return None
    process = _spares.pop()
    assert process.stdin
    orders = {"arguments": command[len(KERNEL) :], "variables": dict(variables), "folder": str(folder or Path.cwd())}
    with suppress(BrokenPipeError), process.stdin:
        process.stdin.write(json.dumps(orders).encode())
    return process if process.poll() is None else None
