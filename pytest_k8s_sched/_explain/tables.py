"""Placement as text. Large clusters are summarised."""

from collections import Counter
from collections.abc import Sequence

from .._model.labels import HOSTNAME, ZONE, domain_of, is_control_plane
from .._model.nodes import remarks
from .._model.pods import is_active, node_of, workload_of
from .._objects import Obj, grouped, name_of, plural, some
from .evidence import Evidence

MAX_ROWS = 12
_MAX_DOTS = 20


def table(headers: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """A plain table, with figures set to the right."""
    from tabulate import tabulate

    def is_figure(cell: object) -> bool:
        return isinstance(cell, int) or str(cell).endswith("%")

    columns = zip(*rows, strict=False)
    sides = ["right" if all(map(is_figure, column)) else "left" for column in columns]
    text = tabulate(rows, headers, tablefmt="plain", disable_numparse=True, colalign=sides or None)
    return "\n".join(line.rstrip() for line in text.splitlines())


def _range(values: Sequence[float]) -> str:
    low, high = f"{min(values):.0%}", f"{max(values):.0%}"
    return low if low == high else f"{low[:-1]}-{high}"


def placement(evidence: Evidence, pods: Sequence[Obj], key: str = ZONE) -> str:
    """Pods by domain and node, with each node's utilization, taints and cordon."""
    held = grouped(filter(is_active, pods), node_of)
    several = len({workload_of(pod) for pod in pods}) > 1
    nodes = [n for n in evidence.nodes if name_of(n) in held or not is_control_plane(n)]
    key = ZONE if key == HOSTNAME else key
    title = key.rpartition("/")[2]

    def domain(node: Obj) -> str:
        return domain_of(node, key) or "-"

    def count(group: list[Obj]) -> int:
        return sum(len(held.get(name_of(node), ())) for node in group)

    def row(group: list[Obj]) -> list[object]:
        names = [name_of(node) for node in group]
        notes = Counter(remark for node in group for remark in remarks(node))
        if len(group) == 1:
            owners = Counter(map(workload_of, held.get(names[0], ()))) if several else Counter()
            picture = "●" * count(group) if count(group) <= _MAX_DOTS else "●" * _MAX_DOTS + "…"
            details = [f"{name} {number}" for name, number in owners.most_common()] + list(notes)
        else:
            each = [count([node]) for node in group]
            picture = " to ".join(map(str, sorted({min(each), max(each)}))) + " each"
            details = [f"{number} {remark}" for remark, number in notes.most_common()]
        usages = [evidence.state.usage[name] for name in names]
        loads = [_range([used.fraction(r) for used in usages]) for r in ("cpu", "memory")]
        label = names[0] if len(group) == 1 else plural(len(group), "node")
        return [domain(group[0]), label, picture, count(group), *loads, some(details)]

    nodes.sort(key=domain)
    few = len(nodes) <= MAX_ROWS
    groups = [[node] for node in nodes] if few else list(grouped(nodes, domain).values())
    footer = ""
    if len(groups) > MAX_ROWS:
        groups.sort(key=count, reverse=True)
        footer = f"\nThe fullest and the emptiest of {len(groups)} domains."
        groups = groups[: MAX_ROWS // 2] + groups[-MAX_ROWS // 2 :]
    elif not few and (crowded := [node for node in nodes if count([node]) > 1]):
        fullest = sorted(crowded, key=lambda node: -count([node]))[:3]
        footer = "\nFullest: " + some(f"{name_of(node)} ({count([node])})" for node in fullest)
    return table([title, "node", "pods", "", "cpu", "memory", ""], list(map(row, groups))) + footer
