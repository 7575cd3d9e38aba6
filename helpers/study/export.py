"""`unmask export`: a study's masked questions as a task that another harness runs, and marks as we do."""

import json
import re
import shutil
from pathlib import Path

import helpers
from helpers.core.errors import InputError
from helpers.core.workbench import BUNDLED, shown_path
from helpers.models import Model, ModelOptions
from helpers.runs.previous import replacing
from helpers.steps.decode import MASK_KEY, Decoding
from helpers.study.sources import prompt_variants
from helpers.study.study import Study

HARNESSES = {
    "inspect": "inspect eval masked.py --model MODEL",
    "lm-eval": "lm-eval --tasks masked.yaml --apply_chat_template --model KIND --model_args ...",
}
_OUR_IMPORT = re.compile(r"^from helpers\.([\w.]+) import", re.MULTILINE)
_YAML = """task: unmask_{name}
custom_dataset: !function masked.load
process_results: !function masked.score
test_split: test
output_type: generate_until
doc_to_text: prompt
doc_to_target: key
generation_kwargs: {{until: [], temperature: 0, max_gen_toks: 2048}}
metric_list: {metrics}
"""


def export(study: Study, harness: str) -> str:
    """The prompts are those that a service gets. Returns what to do next."""
    if study.case.task not in ("choice", "number"):
        raise InputError(f"Only questions with one answer can be exported, and those of {study.case.name} have none.")
    masked, meanings, questions = map(study.read, ["masked", "meanings", "questions"])
    service = Model("export:", ModelOptions())
    decoding = Decoding(masked, meanings, questions, [service], study.case.task, prompt_variants(study, questions))
    name, points = f"export-{harness}", dict[str, None]()
    with replacing(study.folder, [name], extends=True) as drafts:  # It holds no result, so none is kept.
        shutil.copytree(BUNDLED / "data" / "export" / harness, drafts / name, ignore=shutil.ignore_patterns("__*"))
        _copy_module("steps.marking", drafts / name / "unmask_reader")
        with (drafts / name / "questions.jsonl").open("w", encoding="utf-8") as file:
            for label, writer in decoding.writers.items():
                for row in masked.astype(object).itertuples():
                    # lm-eval takes a comma in a metric's name for its own.
                    point = " ".join([row.mode, f"rate {row.rate:g}", label.removeprefix(service.spec)]).replace(
                        ",", ""
                    )
                    key = row.gold if row.options else decoding.questions[row.question_id].number
                    sample = {
                        "prompt": writer.prompt(row),
                        "options": row.options,
                        "key": str(key),
                        "point": " ".join(point.split()),
                    }
                    points[sample["point"]] = None
                    file.write(json.dumps({column: getattr(row, column) for column in MASK_KEY} | sample) + "\n")
        if harness == "lm-eval":
            metrics = json.dumps([{"metric": each, "aggregation": "mean", "higher_is_better": True} for each in points])
            (drafts / name / "masked.yaml").write_text(_YAML.format(name=study.case.name, metrics=metrics), "utf-8")
    return f"Wrote {len(decoding):,} prompts to {shown_path(study.folder / name)}. There, run:\n{HARNESSES[harness]}"


def _copy_module(module: str, package: Path) -> None:
    """With all of ours that it imports, so that the harness needs no Unmask."""
    source = (Path(helpers.__file__).parent / f"{module.replace('.', '/')}.py").read_text(encoding="utf-8")
    package.mkdir(exist_ok=True)
    flat = _OUR_IMPORT.sub(lambda line: f"from .{line[1].rpartition('.')[2]} import", source)
    (package / f"{module.rpartition('.')[2]}.py").write_text(flat, encoding="utf-8")
    for imported in _OUR_IMPORT.findall(source):
        _copy_module(imported, package)
