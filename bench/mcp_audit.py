"""What `sc mcp` adds to a server's own start and replies.

    python -m bench.mcp_audit @modelcontextprotocol/server-filesystem@2026.8.31 pypi:mcp-server-time==2026.10.19

Each target is installed first, if it is not in the cache. "server" is a bare client that sends the audit's own
requests, timed from the spawn to the last reply. "audit" is the whole `sc mcp` process. Figures are medians.
"""

import argparse
import json
import subprocess
import time
from functools import partial

from bench.timing import SC, Sample, side_by_side, timed
from scorecard.base import processes
from scorecard.mcp_audit.model import Options, Target
from scorecard.mcp_audit.probe.session import probe
from scorecard.mcp_audit.probe.stdio import Stdio, environment
from scorecard.mcp_audit.targets import resolve


def script_of(target: Target) -> list[dict]:
    """The messages that an audit sends to this server."""
    sent = []

    class Recorder(Stdio):
        patience = 30

        def send(self, message):
            sent.append(message)
            super().send(message)

    probe(Recorder(target, 60))
    return sent


def bare(target: Target, script: list[dict]) -> Sample:
    start = time.perf_counter()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    server = processes.spawn(target.argv, cwd=target.cwd, env=environment(target), bufsize=1 << 16, **pipes)
    for message in script:
        server.stdin.write(json.dumps(message).encode() + b"\n")
        server.stdin.flush()
        while "id" in message and json.loads(server.stdout.readline()).get("id") != message["id"]:
            pass
    seconds = time.perf_counter() - start
    processes.end(server)
    return Sample(seconds, 0, 0, 0, "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("targets", nargs="+")
    parser.add_argument("--runs", type=int, default=7)
    args = parser.parse_args()
    print(f"{'server':>8} {'audit':>8} {'added':>8} {'ratio':>6}  target")
    in_turn = 0.0
    for subject in args.targets:
        target = resolve(subject, Options())
        sides = partial(bare, target, script_of(target)), partial(timed, [SC, "mcp", subject])
        alone, audit = (sample.seconds for sample in side_by_side(args.runs, *sides))
        in_turn += audit
        print(f"{alone:7.3f}s {audit:7.3f}s {audit - alone:+7.3f}s {audit / alone:5.2f}x  {subject}")
    if len(args.targets) > 1:
        together = side_by_side(args.runs, partial(timed, [SC, "mcp", "compare", *args.targets]))[0].seconds
        print(f"compare {together:.3f}s, one after another {in_turn:.3f}s: {together / in_turn:.2f}x")


if __name__ == "__main__":
    main()
