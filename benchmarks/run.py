"""Time efakit beside every installed peer, check the optimum, and print the ratios.

python benchmarks/run.py [WORD ...]     only the jobs whose name holds one of the words

R peers are found through Rscript on the PATH. factor_analyzer needs an older scikit-learn: name
the Python of an environment that has it in FACTOR_ANALYZER_PYTHON.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import process
from inputs import Unavailable
from jobs import JOBS, KINDS
from timing import milliseconds

HERE = Path(__file__).parent
# Peers stop at their own tolerances, so losses this close are the same optimum.
SAME = 1e-4


def peer_commands(kind, absent):
    if shutil.which("Rscript"):
        yield ["Rscript", HERE / "peers.R"]
    else:
        absent.add("R")
    if kind == "efa" and (python := os.environ.get("FACTOR_ANALYZER_PYTHON")):
        yield [python, HERE / "peer_factor_analyzer.py"]
    elif kind == "efa":
        absent.add("factor_analyzer")


def time_peers(job, data, absent):
    """Each peer's time and answer at its better thread setting."""
    best = {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        np.concatenate([data.shape, np.ravel(np.asarray(data, float), "F")]).tofile(
            folder / "input.bin"
        )
        for command in peer_commands(job.kind, absent):
            for threads in sorted({1, os.cpu_count()}):
                limits = dict.fromkeys(["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"], str(threads))
                arguments = [*command, folder, job.kind, job.k, job.count, threads]
                subprocess.run(
                    list(map(str, arguments)),
                    env=os.environ | limits,
                    check=True,
                    stdout=subprocess.DEVNULL,
                )
                for peer, result in json.loads((folder / "peers.json").read_text()).items():
                    if not result["installed"]:
                        absent.add(peer.split()[0])
                    elif peer not in best or result["ms"] < best[peer]["ms"]:
                        best[peer] = result
    return sorted(best.items(), key=lambda peer: peer[1]["ms"])


def run_job(job, absent):
    """Print the job's row; return whether it holds."""
    kind, data = KINDS[job.kind], job.input()
    ours, answer = milliseconds(lambda: kind.run(data, job))
    peers = time_peers(job, data, absent)
    if not peers:
        print(f"| {job.name} | {ours:.3g} | none installed | | {job.target}× | |")
        return True
    answers = [np.array(result["answer"]) for _, result in peers]
    if kind.loss is None:
        excess = min(np.abs(answer - theirs).max() for theirs in answers) * SAME / kind.tolerance
    else:
        lowest = min(kind.loss(data, theirs) for theirs in answers)
        excess = (kind.loss(data, answer) - lowest) / max(1, abs(lowest))
    optimum = "WORSE" if excess > SAME else "better" if excess < -SAME else "same"
    ratio = peers[0][1]["ms"] / ours
    times = "; ".join(f"{peer} {figure(result['ms'])}" for peer, result in peers)
    verdict = "" if ratio >= job.target else " MISSED"
    print(
        f"| {job.name} | {figure(ours)} | {times} | {ratio:.1f}× | {job.target}×{verdict} | "
        f"{optimum} |",
        flush=True,
    )
    return ratio >= job.target and excess <= SAME


def figure(ms):
    return f"{ms:,.0f}" if ms >= 100 else f"{ms:.3g}"


def main(words):
    absent, held = set(), []
    print("| job | efakit, ms | peers, ms | ratio to the fastest | target | optimum |")
    print("| --- | --- | --- | --- | --- | --- |")
    for job in JOBS:
        if not words or any(word.lower() in job.name.lower() for word in words):
            try:
                held.append(run_job(job, absent))
            except Unavailable as reason:
                print(f"| {job.name} | {reason} | | | | |")
    if not words or "process" in words:
        held.append(process.report())
    if absent:
        print(f"\nNot installed: {', '.join(sorted(absent))}.")
    return all(held)


if __name__ == "__main__":
    sys.exit(0 if main(sys.argv[1:]) else 1)
