"""Try whether manifests get scheduled and survive disruptions, on a local copy of a cluster."""

import argparse
import math
import os
from pathlib import Path

from .._errors import InputError
from . import arguments
from .files import writing


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    parser.epilog = (
        "A finding is something that would break on a real cluster. The exit code is 0 without "
        "one, 1 with one, 2 for bad input, and 3 if the check could not be run."
    )
    arguments.add_input(parser)

    add = (trials := arguments.add_trials(parser)).add_argument
    text = "drain these nodes and delete them; names with commas"
    add("--remove-nodes", action="append", metavar="NAMES", help=text)
    text = "ask the real cluster-autoscaler which nodes it would give back, and why not the others"
    add("--scale-down", action="store_true", help=text)
    arguments.add_settings(trials, "autoscaler", "autoscaler_image")

    add = parser.add_argument_group("chance").add_argument
    text = "break the scheduler's ties and order the workloads at random, by this seed"
    default = "ties keep replicas together, and workloads go in their order"
    add("--seed", type=int, metavar="N", help=f"{text} (default: {default})")
    text = "run N times with further seeds, and give each finding's rate and a seed that shows it"
    add("--repeat", dest="runs", type=int, metavar="N", help=text)

    add = (result := arguments.add_result(parser, strict=True)).add_argument
    text = "also print where the pods are, what is free, what each trial did, and all notes"
    add("--verbose", "-v", action="store_true", help=text)
    text = "an earlier --json result; only findings that are new or worse fail"
    add("--baseline", type=Path, metavar="FILE", help=text)
    text = "stop trying changes that would cure the findings after this long; 0 tries none"
    add("--cure-time", type=float, default=math.inf, metavar="SECONDS", help=text)
    add("--junitxml", "--junit-xml", type=Path, metavar="FILE", help="also write JUnit XML")
    add("--markdown", type=Path, metavar="FILE", help="also write Markdown, for a pull request")
    arguments.add_settings(result, "report")

    arguments.add_control_plane(parser, "timeout", "warm")


def _require_outputs(options: argparse.Namespace) -> None:
    """Make the output files' folders before the work, and refuse a file that is also an input."""
    inputs = (*options.files, *(options.values or ()), options.baseline, options.policy)
    used = {Path(file).resolve() for file in inputs if file}
    for path in filter(None, (options.junitxml, options.markdown)):
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            if path.is_dir() or path.resolve() in used:
                what = "a folder" if path.is_dir() else "named twice in this command"
                raise InputError(f"cannot write {path}: it is {what}")
        used.add(path.resolve())


def run(options: argparse.Namespace) -> int:
    """Rehearse, print and write the result, and return the exit code."""
    from .._rehearse.cures.search import Search
    from .._rehearse.gate.baseline import Baseline
    from .._rehearse.gate.repeat import repeat
    from .._rehearse.output import findings, html, json, junit, markdown, text
    from .._rehearse.recorder import Recorder
    from .rehearsing import Invocation

    if options.runs is not None and options.runs < 1:
        raise InputError(f"--repeat takes a number of runs, 1 or more, not {options.runs}")
    baseline = Baseline.load(options.baseline) if options.baseline else None
    given, strict = Invocation(options, skips_invalid=True), options.strict
    _require_outputs(options)
    with given.rehearsal() as rehearsal:
        scope, folder = rehearsal.scope, given.settings.report
        recorder = Recorder(scope.view, with_pictures=folder is not None)
        search = Search(
            rehearsal, given.documents, given.plan, strict, options.cure_time, given.describe
        )
        search.policy_file = options.policy
        if baseline:
            search.excused = baseline.knows
        result = search.rehearse(given.inventory, recorder)
        if options.runs:
            repeat(rehearsal, given.inventory, given.plan, result, options.runs)
    result.diagnoses = recorder.diagnoses(result.findings)
    result.notes += findings.stale_acceptances(result)
    if baseline:
        baseline.compare(result)
    summary = text.summary(result, strict=strict, verbose=options.verbose)
    given.show(json.result_json(result), [summary])
    for path, form in ((options.junitxml, junit.junit), (options.markdown, markdown.markdown)):
        if path:
            with writing(path):
                path.write_text(form(result, strict=strict), encoding="utf-8")
    if folder:
        page = html.write_report(
            folder, scope.provider.label, result, recorder.pictures, strict=strict
        )
        given.settings.say(f"report: {page}")
    # Without a baseline, the text names each invalid object. A reader of both streams has seen it.
    is_named = not options.json and not baseline
    if result.inventory.invalid() and not (is_named and os.path.sameopenfile(1, 2)):
        result.inventory.require_valid()
    return result.exit_code(strict=strict)
