"""The reference has every public name and flag, with its true signature, and nothing else."""

import argparse
import inspect
import re

import pytest
from support import ROOT

import pytest_k8s_sched as package
from pytest_k8s_sched import _cli, _settings, descheduler
from pytest_k8s_sched._model import arguments
from pytest_k8s_sched._plugin import fixtures, markers
from pytest_k8s_sched.descheduler._strategies import STRATEGIES

REFERENCE = (ROOT / "docs" / "reference.md").read_text()
PUBLIC = {name: getattr(package, name) for name in package.__all__}
CLASSES = [v for v in PUBLIC.values() if inspect.isclass(v) and not issubclass(v, Exception)]


def section(title):
    return re.search(rf"^##+ {title}\n(.*?)(?=^#|\Z)", REFERENCE, re.M | re.S)[1]


def entries(title):
    """What stands in backticks in the first column of a section's tables."""
    cells = re.findall(r"^\| (.*?) \|", section(title), re.M)
    return {entry for cell in cells for entry in re.findall("`(.*?)`", cell)}


def signature(name, function):
    """As it is called, without annotations."""
    parameters = inspect.signature(function).parameters.values()
    plain = [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
    text = str(inspect.Signature(plain))
    for constant in ("ZONE", "HOSTNAME"):
        text = text.replace(repr(PUBLIC[constant]), constant)
    return name + text.replace(repr(bool), "bool").replace("'", '"')


def members(cls):
    own = {name: value for name, value in vars(cls).items() if not name.startswith("_")}
    assigned = re.findall(r"self\.([a-z]\w*)(?::[^=\n]+)? = ", inspect.getsource(cls.__init__))
    return {signature(n, v) if inspect.isfunction(v) else n for n, v in own.items()} | {*assigned}


@pytest.mark.parametrize("cls", CLASSES, ids=lambda cls: cls.__name__)
def test_each_class_is_listed_with_its_members(cls):
    assert entries(cls.__name__) == members(cls)


def test_each_function_constant_and_error_is_listed():
    rest = {name: value for name, value in PUBLIC.items() if value not in CLASSES}

    assert entries("Functions") | entries("Constants") | entries("Errors") == {
        signature(name, value) if inspect.isfunction(value) else name
        for name, value in rest.items()
    }


def test_each_name_of_the_descheduler_package_is_listed():
    values = {name: getattr(descheduler, name) for name in descheduler.__all__}
    policies = {*STRATEGIES, "DefaultEvictor", "Policy"}  # test_package.py compares their arguments
    for name in values.keys() - policies - PUBLIC.keys():
        is_function = inspect.isfunction(values[name])
        assert f"`{signature(name, values[name]) if is_function else name}`" in REFERENCE
    assert [name for name in policies if f"`{name}`" not in REFERENCE] == []


def test_each_fixture_and_marker_is_listed():
    defined = re.findall(r"^@pytest.fixture.*\ndef ([a-z]\w*)", inspect.getsource(fixtures), re.M)
    registered = {text.partition(": ")[0].replace("'", '"') for text in markers._MARKERS}

    assert entries("Fixtures") == set(defined)
    assert entries("Markers") == registered | {"flaky"}


def test_each_builder_argument_is_listed():
    listed = set(re.findall(r"`(\w+)`", section("Builder arguments")))
    own = arguments.Conveniences.__optional_keys__.union(*arguments.CONTROLLER_FIELDS.values())

    assert own - listed == set()


def test_each_pytest_option_is_listed():
    def typed(name, option):
        return f"{_settings.flag(name)} {option.metavar}".strip().replace("|", r"\|")

    assert entries("pytest options") == {typed(*each) for each in _settings.OPTIONS.items()}


def test_each_command_and_flag_is_listed():
    (commands,) = [a for a in _cli.parser()._actions if isinstance(a, argparse._SubParsersAction)]
    flags = {
        flag
        for command in commands.choices.values()
        for action in command._actions
        for flag in action.option_strings
        if not flag.startswith("--sched-") and action.dest != "help"
    }

    assert {entry.split()[0] for entry in entries("Commands")} == set(commands.choices)
    assert {entry.split()[0] for entry in entries("Flags of the commands")} == flags
