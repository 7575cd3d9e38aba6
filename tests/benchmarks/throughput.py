"""Whole processes that send the same masked prompts to a loopback server: 50 ms latency, 64 at once.

The peers get the prompts that the server saw from Unmask. The tools take turns, and each figure is a median.
"""

import argparse
import tempfile
from collections import defaultdict
from pathlib import Path

from tests.benchmarks._peers import install, peer_command, peers_folder
from tests.benchmarks._study import AT_ONCE, LATENCY, MaskedStudy, answer
from tests.benchmarks._timing import middle, succeeded, timed
from tests.support.scripted_server import ScriptedServer

FEW, MANY = 2000, 10_000
OURS = {"Unmask, step 5": 5, "Unmask, steps 5 and 6": 6}


def measure(count, peers, installed, repeats, folder):
    """Each tool's timing, and the number of requests, which is lower where two masks of a trial are the same."""
    study, timings = MaskedStudy(folder, count), defaultdict(list)
    for repeat in range(repeats):
        for name, until in OURS.items():
            with ScriptedServer(answer, latency=LATENCY) as server:
                timings[name].append(succeeded(study.decode(server, until)))
        prompts = server.prompts
        for peer in peers:
            for _ in range(2 if peer == "lm-eval" and not repeat else 1):  # its first run also converts the data
                with ScriptedServer(answer, latency=LATENCY) as server:
                    command, variables = peer_command(peer, installed, folder / peer, prompts, server, AT_ONCE)
                    timing = succeeded(timed(command, folder / peer, variables))
                assert len(server.requests) == len(prompts), f"{peer} sent {len(server.requests)} of {len(prompts)}"
            timings[peer].append(timing)
    return {name: middle(each) for name, each in timings.items()}, len(prompts)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--many", type=int, default=MANY, choices=range(3000, 100_001, 1000), metavar="N")
    parser.add_argument("--inspect", action="store_true", help="time inspect-ai too, which takes minutes a run")
    args = parser.parse_args()
    peers = ["lm-eval", *(["inspect-ai"] if args.inspect else []), "aiohttp"]
    with peers_folder() as installed, tempfile.TemporaryDirectory() as folder:
        for peer in peers:
            install(peer, installed)
        (few, sent), (many, more_sent) = (
            measure(count, peers, installed, args.repeats, Path(folder) / str(count)) for count in (FEW, args.many)
        )
    further = {name: (many[name].cpu_seconds - few[name].cpu_seconds) / (more_sent - sent) * 1000 for name in few}
    print(f"| {sent:,} requests | Seconds | Against lm-eval | CPU seconds ", end="")
    print(f"| CPU seconds per 1,000 more, up to {more_sent:,} | Against lm-eval |\n|---|--:|--:|--:|--:|--:|")
    for name, (seconds, cpu_seconds, *_) in few.items():
        print(
            f"| {name} | {seconds:.1f} | {seconds / few['lm-eval'].seconds:.2f} × | {cpu_seconds:.1f} "
            f"| {further[name]:.2f} | {further[name] / further['lm-eval']:.2f} × |"
        )


if __name__ == "__main__":
    main()
