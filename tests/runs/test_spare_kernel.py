"""A kernel that starts early must be like one that starts on time, and must not be left behind."""

import json
from pathlib import Path

import nbformat
import psutil

from helpers.runs import spare
from helpers.runs.execute import execute_notebook

CELL = """
import json, os, sys
from pathlib import Path

seen = {"pid": os.getpid(), "late": os.environ.get("UNMASK_LATE"), "gone": os.environ.get("UNMASK_GONE")}
Path("seen.json").write_text(json.dumps(seen | {"backend": os.environ["MPLBACKEND"]}))
"""


def run_notebook(**settings):
    Path("notebooks").mkdir(exist_ok=True)
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(CELL)])
    notebook.metadata.kernelspec = {"name": "python3", "language": "python", "display_name": "Python"}
    nbformat.write(notebook, "notebooks/look.ipynb")
    execute_notebook("look", {}, Path("executed.ipynb"), **settings)
    return json.loads(Path("seen.json").read_text())


def test_the_spare_runs_the_notebook_with_the_variables_of_that_moment_and_the_next_is_ended(monkeypatch):
    monkeypatch.delenv("MPLBACKEND")
    monkeypatch.setenv("UNMASK_GONE", "set")
    with spare.spare_kernels():
        spare.start_spare(["no_such_module"])
        [early] = spare._spares
        monkeypatch.delenv("UNMASK_GONE")
        monkeypatch.setenv("UNMASK_LATE", "the cap")
        seen = run_notebook(next_imports=[])
        [unused] = spare._spares
    assert seen.pop("backend").endswith("backend_inline")
    assert seen == {"pid": early.pid, "late": "the cap", "gone": None}
    assert not any(psutil.pid_exists(process.pid) for process in (early, unused))


def test_a_spare_that_died_is_replaced():
    with spare.spare_kernels():
        spare.start_spare()
        [dead] = spare._spares
        dead.kill()
        dead.wait()
        assert run_notebook()["pid"] != dead.pid
