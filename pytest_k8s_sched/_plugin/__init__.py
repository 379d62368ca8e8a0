"""pytest's hooks and fixtures. These modules load in every run, so they import little."""

pytest_plugins = [
    f"{__name__}.{name}"
    for name in ("options", "markers", "fixtures", "reporting", "report_file", "repeat")
]
