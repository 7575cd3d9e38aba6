"""A Dask scheduler and workers as separate processes on loopback. They share no folder."""

import json
import subprocess
from contextlib import ExitStack, suppress

from tests.support.asking import python_process, wait_until


class Cluster(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self._folder = folder
        self._started = 0
        self.workers = []

    def __enter__(self):
        file = self._folder / "scheduler.json"
        flags = ["--port", "0", "--no-dashboard", "--scheduler-file", str(file)]
        self.scheduler = self._start("dask_scheduler", flags, {})
        wait_until(lambda: self._read_address(file))
        return self

    def add_workers(self, *environments):
        """One single-threaded worker for each set of variables. Returns their processes once they have joined."""
        from distributed import Client

        flags = [self.address, "--nthreads", "1", "--no-nanny", "--no-dashboard", "--memory-limit", "0"]
        started = [self._start("dask_worker", flags, environment) for environment in environments]
        self.workers = [worker for worker in self.workers if worker.poll() is None] + started
        with Client(self.address, set_as_default=False) as client:
            client.wait_for_workers(len(self.workers), timeout=120)
        return started

    def _read_address(self, file):
        with suppress(FileNotFoundError, ValueError):
            self.address = json.loads(file.read_text())["address"]
            return True

    def _start(self, program, flags, environment):
        self._started += 1
        folder = self._folder / f"{program}-{self._started}"
        folder.mkdir()
        log = self.enter_context((folder / "log.txt").open("w"))
        command = ["-m", f"distributed.cli.{program}", *flags, "--host", "127.0.0.1"]
        command += ["--dashboard-address", "127.0.0.1:0"]
        environment = {"DASK_TEMPORARY_DIRECTORY": str(folder), **environment}
        return self.enter_context(
            python_process(*command, cwd=folder, env=environment, stdout=log, stderr=subprocess.STDOUT)
        )
