import shutil
from types import SimpleNamespace

import pytest
from filelock import FileLock

from tests.support.studies import unmask, write_questions


@pytest.fixture(scope="session")
def finished_study(tmp_path_factory, worker_id):
    """One real run with the embedded model and definer, shared by all of pytest's workers."""
    base = tmp_path_factory.getbasetemp()
    workbench = (base if worker_id == "master" else base.parent) / "finished"
    with FileLock(workbench.with_suffix(".lock")):
        if not workbench.exists():
            workbench.mkdir()
            write_questions(workbench / "mine.jsonl")
            result = unmask("run", "mine", "--data", "mine.jsonl", "--rates", "0,100", cwd=workbench)
            (workbench / "stdout").write_text(result.stdout)
            (workbench / "stderr").write_text(result.stderr)
            assert result.returncode == 0, result.stderr
    printed = {name: (workbench / name).read_text() for name in ("stdout", "stderr")}
    return SimpleNamespace(workbench=workbench, folder=workbench / "outputs" / "mine", **printed)


@pytest.fixture
def study(finished_study, tmp_path):
    """The folder of a finished study called `mine`, in this test's own workbench."""
    shutil.copytree(finished_study.workbench, tmp_path, dirs_exist_ok=True)
    return tmp_path / "outputs" / "mine"
