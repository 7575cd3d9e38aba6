"""2,000 masked prompts to a server that takes 100 in any second, and answers the rest with 429 and Retry-After: 1."""

import argparse
import gc
import tempfile
from pathlib import Path

from tests.benchmarks._peers import install, peer_command, peers_folder
from tests.benchmarks._study import AT_ONCE, LATENCY, MaskedStudy, answer
from tests.benchmarks._timing import succeeded, timed
from tests.support.scripted_server import ScriptedServer

PROMPTS, LIMIT = 2000, 100


def limited_server():
    """The server, and the list of the requests that it takes."""
    taken = []
    return ScriptedServer(lambda seen: taken.append(seen) or answer(seen), latency=LATENCY, per_second=LIMIT), taken


def row(name, timing, server, taken):
    # The first second's allowance is there at once, and would flatter the rate.
    share = "" if timing.failed else f"{(len(taken) - LIMIT) / (taken[-1].time - taken[0].time) / LIMIT:.0%}"
    ending = "crashed" if timing.failed else "finished"
    return f"| {name} | {ending} | {len(taken):,} | {server.turned_away:,} | {share} | {timing.seconds:.1f} |"


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    gc.disable()  # A collection stalls the server, which then counts evenly sent requests as a burst.
    print("| Tool | Ending | Answered | Turned away | Rate, of the limit | Seconds in all |\n|---|---|--:|--:|--:|--:|")
    with peers_folder() as installed, tempfile.TemporaryDirectory() as folder:
        install("lm-eval", installed)
        study, task = MaskedStudy(Path(folder), PROMPTS), Path(folder) / "lm-eval"
        server, taken = limited_server()
        with server:
            timing = study.decode(server, until=5)
        print(row("Unmask, step 5", timing, server, taken), flush=True)
        succeeded(timing)
        prompts = [seen.prompt for seen in taken]
        server, taken = limited_server()
        with server:
            command, variables = peer_command("lm-eval", installed, task, prompts, server, AT_ONCE)
            timing = timed(command, task, variables)
        if not server.turned_away:  # then the limit can't have been why it failed
            succeeded(timing)
        print(row("lm-eval", timing, server, taken))


if __name__ == "__main__":
    main()
