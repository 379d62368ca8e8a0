"""The table of levers. A lever is a change that bears on a fault, with its cost and its price.

Every proposal comes from here. A fault has a function that yields a proposal for each lever that
could help, or a constant if that is always the same. At one cost, the earlier is tried first.
`advice.py` has what follows a diagnosis.
"""

from . import nodes, placement, resources, startup, volumes
from .table import against

__all__ = ["against", "nodes", "placement", "resources", "startup", "volumes"]
