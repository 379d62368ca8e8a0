"""The real cluster-autoscaler, with simulated pools as its cloud."""

from ._driver import Autoscaler, Scaling

__all__ = ["Autoscaler", "Scaling"]
