"""A study of masked RQA with steps 1 to 4 done, to be decoded again and again by the real command."""

import json
import shutil
import zlib

from tests.benchmarks._peers import MODEL
from tests.benchmarks._timing import succeeded, timed
from tests.support.studies import UNMASK

LATENCY, AT_ONCE = 0.05, 64


def answer(seen):
    """About as long as GPT-4o's replies."""
    return json.dumps({"basis": seen.prompt[50:400], "answer": zlib.crc32(seen.prompt.encode()) % 4 + 1})


class MaskedStudy:
    def __init__(self, workbench, prompts):
        """`prompts` is a multiple of 1,000: each trial has 100 questions at 10 rates."""
        self._workbench = workbench
        rates = ",".join(map(str, range(10, 101, 10)))
        self._words = f"run rqa --definer published --questions 100 --rates {rates} --trials {prompts // 1000}".split()
        workbench.mkdir(exist_ok=True)
        succeeded(timed([*UNMASK, *self._words, "--until", "4", "--outputs", "masked"], workbench, {}))

    def decode(self, server, until):
        """Starts from an empty store."""
        shutil.rmtree(self._workbench / "outputs", ignore_errors=True)
        shutil.copytree(self._workbench / "masked", self._workbench / "outputs")
        flags = f"--model openai:{MODEL} --concurrency {AT_ONCE} --until {until}".split()
        timing = timed([*UNMASK, *self._words, *flags], self._workbench, server.environment)
        if not timing.failed and timing.output.count(": unchanged") != 4:
            raise SystemExit("Steps 1 to 4 ran again, so the timing is void. Was the code edited meanwhile?")
        return timing
