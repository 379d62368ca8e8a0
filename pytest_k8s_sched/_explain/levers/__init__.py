"""The table of levers: for each fault, the fields that bear on it, and the price of each.

Every proposal comes from here, and a new lever is one entry. `table.py` has the form, and each
other module holds the sections on one subject.
"""

from . import nodes, placement, resources, startup, volumes
from .table import against

__all__ = ["against", "nodes", "placement", "resources", "startup", "volumes"]
