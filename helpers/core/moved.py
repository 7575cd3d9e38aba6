"""Released modules that have moved. Each old path still imports, and gives the module at the new one."""

import importlib
import sys
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

MOVED = {
    "cli.kqa_flags": "cli.flags",
    "core.previous": "runs.previous",
    "core.windows": "core.sentences",
    "datasets.kqa": "judges.kqa.gold",
    "datasets.kqa_physicians": "judges.kqa.physician_labels",
    "datasets.kqa_records": "judges.kqa.records",
    "datasets.kqa_results": "judges.kqa.results",
    "datasets.mcq": "judges.mcq.questions",
    "datasets.mcq_labels": "judges.mcq.labels",
    "datasets.mcq_published": "judges.mcq.published",
    "datasets.mcq_raters": "judges.mcq.raters",
    "datasets.problems.load": "datasets.calculations",
    "engine.settings": "runs.settings",
    "report.confusion": "pages.confusion",
    "report.page": "pages.page",
    "report.section": "pages.section",
    "report.style": "pages.style",
    "study.execute": "runs.execute",
    "study.folder": "runs.folder",
    "study.kernel": "runs.kernel",
    "study.launch": "running",
    "study.parameters": "runs.parameters",
    "study.kqa": "judges.kqa.scoring",
    "study.kqa_judges": "judges.kqa.measuring",
    "study.kqa_masked": "judges.kqa.masked_scoring",
    "study.kqa_session": "judges.kqa.judging",
    "study.pipeline": "steps.pipeline",
    "study.preflight": "study.job",
    "study.pricing": "study.job",
    "study.run": "study.job",
    "study.vetting": "judges.mcq.vetting",
}


class OldPaths(MetaPathFinder, Loader):
    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name.startswith("helpers.") and name.partition(".")[2] in MOVED else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(f"helpers.{MOVED[module.__name__.partition('.')[2]]}")
