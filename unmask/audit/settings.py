"""What `unmask audit` and `unmask plant` are asked to do."""

from pydantic.dataclasses import dataclass

from unmask.audit.verdicts import SEEN_TEXT
from unmask.core.errors import InputError, unknown
from unmask.core.validation import Count, Text, Texts
from unmask.runs.settings import RequestSettings, setting
from unmask.study.settings import Settings

QUESTIONS, RATES = 500, [0, 40]
SMALL_MODEL = "google/flan-t5-small"
DESCRIBING_FILES = ("columns", "answer_format", "encoding")
_CHOOSING = ("outputs", "questions", "data", *DESCRIBING_FILES, "seed")
MASKING = ("definer", "rates", "trials", "seed", "spacy_model")
PROMPTING = ("prompts", "shots", "examples")
TWINS, MATCHED_SET = "twins", "matched-set"
TESTS = (TWINS, MATCHED_SET, SEEN_TEXT)
# Of a study's settings, those that each command takes.
_TESTING = ("models", "tests", "twins", "reference", "reference_models")
AUDITING = tuple(dict.fromkeys((*_CHOOSING, *MASKING, *PROMPTING, *_TESTING, *RequestSettings.defaults())))
PLANTING = (*_CHOOSING, "dose", "base")


@dataclass(frozen=True, kw_only=True)
class AuditSettings(Settings):
    tests: Texts = setting(list(TESTS), f"any of {', '.join(TESTS)} (default: all that apply)", "NAMES")
    twins: Count = setting(2, "twins with new numbers for each problem (default: 2)", "N")
    reference: Text | None = setting(None, "like questions that the model can't have seen", "CASE|FILE")
    reference_models: Texts | None = setting(
        None, "a model that can't have seen either set", "SPEC", "--reference-model", repeat=True
    )

    def __post_init__(self) -> None:
        if self.reference_models and not self.reference:
            raise InputError("A reference model compares two sets of questions. Name a reference (--reference) too.")
        for name in self.tests:
            if name not in TESTS:
                raise unknown("test", name, TESTS)
        if self.reference and set(self.tests) <= {TWINS}:
            raise InputError("Twins take no reference (--reference). Add matched-set or seen-text to tests (--tests).")
        if not self.reference and set(self.tests) <= {MATCHED_SET}:
            raise InputError("The matched set takes a reference (--reference).")
        if len(self.prompts) > 1 or len(self.shots) > 1:
            raise InputError(
                "An audit examines one score. Name one prompt (--prompt) and one number of shots (--shots)."
            )


@dataclass(frozen=True, kw_only=True)
class PlantSettings(Settings):
    dose: Count = setting(6, "how often the model meets each question (default: 6)", "PASSES")
    base: Text = setting(SMALL_MODEL, f"a T5 or causal model's name or folder (default: {SMALL_MODEL})", "NAME")
