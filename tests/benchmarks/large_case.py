"""Steps 1 to 4 of the real command on ever more of MMLU-Redux: `python -m tests.benchmarks.large_case`."""

import argparse
import resource
import tempfile
from pathlib import Path

from tests.benchmarks.grid import peak_memory


def cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--questions", type=int, nargs="+", default=[57, 1425, 2850, 5700])
    print("| Questions | CPU seconds | Peak memory, GB |\n|--:|--:|--:|")
    for count in parser.parse_args().questions:
        with tempfile.TemporaryDirectory() as folder:
            before = cpu_seconds()
            peak = peak_memory(f"run mmlu-redux --questions {count} --until 4".split(), Path(folder))
            print(f"| {count:,} | {cpu_seconds() - before:.0f} | {peak:.2f} |", flush=True)


if __name__ == "__main__":
    main()
