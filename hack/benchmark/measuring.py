"""Timing a command, and printing a row."""

import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

HERE = Path(__file__).resolve().parent
PYTEST = [sys.executable, "-m", "pytest", "-q", "-c", os.devnull, "-p", "no:cacheprovider"]
# Development tools that would load into every run, and are no part of the product.
PYTEST += ["-p", "no:hypothesispytest", "-p", "no:anyio"]


def timed(command, **env):
    start = time.perf_counter()
    done = subprocess.run(
        command, cwd=HERE, env=os.environ | env, stdout=subprocess.PIPE, text=True
    )
    seconds = time.perf_counter() - start
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stdout}")
    last = done.stdout.splitlines()[-1:]
    return {"seconds": seconds} | (json.loads(last[0]) if last and last[0].startswith("{") else {})


def own_use():
    """This process's CPU seconds and peak megabytes. getrusage would count its parent's peak too."""
    peak = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]
    return {"cpu": time.process_time(), "peak": int(peak) / 1024}


def floor(work, workers, count):
    return timed([sys.executable, "floor.py", work, str(workers), str(count)])


def middle(results, key="seconds"):
    return median(result[key] for result in results)


def spread(results, key="seconds", unit="s"):
    values = [result[key] for result in results]
    return f"{median(values):.3g} {unit} ({min(values):.3g}-{max(values):.3g})"


def row(work, reference, measured, value, limit, unit="x"):
    verdict = "met" if value <= limit else "**missed**"
    print(
        f"| {work} | {reference} | {measured} | {value:.2f}{unit} | at most {limit}{unit} | {verdict} |",
        flush=True,
    )
