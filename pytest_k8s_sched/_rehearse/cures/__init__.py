"""Each finding's cause, and a cure that was tried on the twin."""
