"""`unmask audit`: the checks, the price, and then audit.ipynb."""

from typing import Any

from unmask.audit.auditing import Audit
from unmask.audit.matched_set import NEEDS_MODEL
from unmask.audit.settings import AUDITING
from unmask.audit.twins import make_twins
from unmask.core.advice import say
from unmask.core.errors import InputError
from unmask.runs.launch import Job, launch
from unmask.study.job import StudyJob
from unmask.study.study import Study


class _MaskingJob(StudyJob):
    asks = True

    def __init__(self, audit: Audit) -> None:
        self.audit = audit
        super().__init__(audit.masking)

    def price_asking(self, scratch: Study) -> str:
        return _price(self.audit, scratch)


def launch_audit(case: str, **settings: Any) -> None:
    """`unmask audit`: steps 1 to 4 for the matched set, and then audit.ipynb."""
    audit = Audit(case, **settings)
    masking = _MaskingJob(audit) if audit.takes_matched_set else None
    if masking:
        audit.run.missing_keys |= masking.run.missing_keys

    def price() -> str:
        return masking.price() if masking else _price(audit)

    def execute() -> None:
        if masking:
            masking.execute()
        values = {name: getattr(audit.settings, name) for name in AUDITING}
        audit.run.execute("audit", {"case": audit.case.name, **values})

    launch(Job(audit.run, lambda: _check(audit), price, execute))


def _check(audit: Audit) -> None:
    audit.run.check()
    if audit.takes_twins:
        for model in audit.models:
            model.as_writer("work a problem")
    if audit.both_sets is not None and not audit.takes_matched_set and not audit.weighing_references:
        raise InputError(
            "Seen-text uses a reference (--reference) only where the model and a --reference-model weigh texts, as "
            "causal local: models do in full precision, and vLLM's with the model option prompt_logprobs=true. Name "
            "such models, add matched-set to tests (--tests), or leave the reference out."
        )
    if audit.takes_matched_set and not audit.reference_models:
        say(f"The matched set will give no verdict. {NEEDS_MODEL}")
    used, available = audit.origin["questions"]["used"], audit.origin["questions"]["available"]
    more = " (--questions all takes the rest)" if used < available else ""
    say(f"Auditing {audit.case.name}: {used:,} of {available:,} questions{more}")


def _price(audit: Audit, masked_in: Study | None = None) -> str:
    """One estimate for all the tests, since they share the unmasked problems, which are sent once."""
    questions, seed = audit.questions, audit.settings.seed
    decodings = {}
    if audit.takes_twins:
        decodings["problems and their twins"] = audit.twin_requests(make_twins(questions, seed, audit.settings.twins))
    if masked_in:
        decodings["both sets, masked"] = audit.masked_requests(masked_in)
    decoys = audit.decoys() if audit.takes_seen_text else None
    work = list(audit.work(decoys, *decodings.values()))
    if not work:
        return ""
    parts = [*decodings, "texts to continue"] if audit.takes_seen_text else list(decodings)
    return f"{'; '.join(parts).capitalize()}:\n{audit.run.estimate(work)}"
