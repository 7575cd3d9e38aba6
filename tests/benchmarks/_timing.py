"""Timing a whole command."""

import os
import resource
import subprocess
import time
from statistics import median
from typing import NamedTuple


class Timing(NamedTuple):
    seconds: float
    cpu_seconds: float  # with its child processes, such as kernels
    failed: bool = False
    output: str = ""


def timed(command, folder, environment):
    # The peers were compiled to bytecode when they were installed. A clone is compiled by its first run.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""} | environment
    before, start = _children_cpu(), time.perf_counter()
    process = subprocess.run(command, cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    seconds, output = time.perf_counter() - start, process.stdout.decode(errors="replace")
    return Timing(seconds, _children_cpu() - before, process.returncode != 0, output)


def succeeded(timing):
    if timing.failed:
        raise SystemExit(timing.output[-2000:])
    return timing


def middle(timings):
    return Timing(median(each.seconds for each in timings), median(each.cpu_seconds for each in timings))


def _children_cpu():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
