"""How a result compares with its baseline, as text."""

from collections.abc import Iterator, Sequence

from ..findings import Key
from ..gate.baseline import Comparison
from .findings import Entry
from .tables import left_out

_MAX_LINES = 20


def key_text(key: Key) -> str:
    """A finding in a few words, for a list."""
    kind, workload, trial = key
    return f"{workload} {kind} ({trial})".lstrip()


def tally(comparison: Comparison) -> str:
    """How many findings are new, worse, known and gone."""
    groups = {**comparison.present, "gone": comparison.gone}
    return ", ".join(f"{len(found)} {state}" for state, found in groups.items())


def baseline_notes(comparison: Comparison) -> Iterator[str]:
    """What limits the comparison with the baseline."""
    for kind in comparison.new_trials:
        yield f"the baseline has no trial of the kind {kind}, so all that it finds is new"
    if comparison.nameless_blocks:
        yield (
            "the baseline does not say which workload blocks a drain, and so excuses "
            "each that it lists. Make a new one"
        )


def comparison_lines(comparison: Comparison, known: Sequence[Entry]) -> Iterator[str]:
    """The tally, and a line for each finding that is `known`, gone or not tried."""
    yield f"Against {comparison.file}: {tally(comparison)}."
    for state, keys in {
        "also in the baseline": [each.finding.key for each in known],
        "gone": [each.key for each in comparison.gone],
        "not tried this time": [each.key for each in comparison.untried],
    }.items():
        yield from (f"- {state}: {key_text(key)}" for key in keys[:_MAX_LINES])
        yield from (f"  {line}" for line in left_out(keys, _MAX_LINES))
    yield from (f"Note: {note}" for note in baseline_notes(comparison))
