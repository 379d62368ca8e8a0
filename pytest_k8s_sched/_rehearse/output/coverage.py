"""The lines that say what a twin leaves out of its input, and where it differs from it."""

from collections import Counter
from collections.abc import Iterator, Sequence

from ..._objects import some
from ..input.inventory import Inventory
from ..input.remarks import Gap, Note


def input_note(note: Note, names: Sequence[str]) -> str:
    """One way in which the twin differs from its input."""
    return f"{note.value}: {some(names)}"


def input_notes(inventory: Inventory) -> Iterator[str]:
    """Where the twin differs from its input."""
    for note, names in inventory.notes.items():
        yield input_note(note, names)
    counts = sorted(inventory.skipped.items())
    if listed := ", ".join(f"{count} {kind}" for kind, count in counts if count > 0):
        yield f"skipped, as they have no bearing on scheduling: {listed}"


def _short(gap: Gap, labels: Sequence[str]) -> list[str]:
    """Without their namespaces, where that leaves them distinct."""
    if gap is Gap.NOT_INCLUDED:  # these are files
        return list(labels)
    titles = {label: label.split("/", 1)[1] if label.count("/") > 1 else label for label in labels}
    uses = Counter(titles.values())
    return [title if uses[title] == 1 else label for label, title in titles.items()]


def input_gaps(inventory: Inventory) -> dict[str, str]:
    """What was not checked, and of which objects. All that bears on pods is named, and comes first."""
    found = {}
    for gap in (each for each in Gap if each in inventory.untried):
        names = _short(gap, inventory.untried[gap])
        found[gap.value] = some(names, len(names) if gap.bears_on_pods or gap.is_workload else 20)
    return found
