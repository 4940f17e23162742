"""Each line of a released*.txt is a fact about the API that must stay true. Additions break none.

With RECORD_RELEASED=true, the facts that no file has yet are added to this version's file.
"""

import dataclasses
import importlib
import inspect
import os
from enum import Enum
from importlib.metadata import distribution
from pathlib import Path
from typing import is_typeddict
from unittest.mock import patch

import fencelog

RECORDS = Path(__file__).parent
# The client makes these, so their constructors are no part of the API.
MADE_FOR_USERS = ("Lease", "LeaseRequest", "Fence", "Task", "TaskQueue", "Change")
DEVELOPERS_EXTRAS = {"test", "lint"}


def function_facts(name, function):
    bare = inspect.unwrap(function)
    is_async = inspect.iscoroutinefunction(bare) or inspect.isasyncgenfunction(bare)
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    variadic = [p for p in parameters if p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    required = [p.name for p in parameters if p.default is p.empty and p not in variadic]
    yield f"{name} is {'async' if is_async else 'plain'} and requires {required}"
    for position, p in enumerate(parameters):
        by_place = p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)
        how = f"at {position}" if by_place else f"as {p.kind.description}"
        yield f"{name} takes {p.name} {how}" + ("" if p.default is p.empty else f" = {p.default!r}")


def class_facts(name, kind):
    if issubclass(kind, Enum):
        yield from (f"{name}.{member}" for member in kind.__members__)
        yield from (f"{name}.{member.name} is stored as {member.value!r}" for member in kind)
        return
    if is_typeddict(kind):
        yield f"{name} requires {sorted(kind.__required_keys__)}"
        yield from (f"{name} has {key}" for key in kind.__annotations__)
        return
    public_bases = {*fencelog.__all__, "BaseCheckpointSaver"}
    for base in kind.__mro__[1:-1]:
        if issubclass(base, Exception) or base.__name__ in public_bases:
            yield f"{name} is a {base.__name__}"
    if dataclasses.is_dataclass(kind):
        fields = [field.name for field in dataclasses.fields(kind)]
        yield from (f"{name} has {field}" for field in fields if not field.startswith("_"))
    if issubclass(kind, Exception):
        yield from (f"{name} has {attribute}" for attribute in vars(kind("message")))
    special = {"__enter__", "__aenter__"} | (
        set() if name.endswith(MADE_FOR_USERS) else {"__init__"}
    )
    ours = [base for base in reversed(kind.__mro__) if base.__module__.startswith("fencelog")]
    members = {key: member for base in ours for key, member in vars(base).items()}
    for key, member in members.items():
        if key.startswith("_") and key not in special:
            continue
        if isinstance(member, property):
            yield f"{name} has {key}"
        elif inspect.isfunction(function := getattr(kind, key)):
            yield from function_facts(f"{name}.{key}", function)


def module_facts():
    for package in ("fencelog", "fencelog.sql", "fencelog.langgraph", "fencelog.testing"):
        module = importlib.import_module(package)
        for name in module.__all__:
            member = getattr(module, name)
            describe = class_facts if inspect.isclass(member) else function_facts
            yield from describe(f"{package}.{name}", member)


def extra_facts():
    package = distribution("fencelog")
    for extra in set(package.metadata.get_all("Provides-Extra")) - DEVELOPERS_EXTRAS:
        yield f"the package has the extra {extra}"


def fixture_facts(request):
    [plugin] = distribution("fencelog").entry_points.select(group="pytest11")
    for name, member in vars(plugin.load()).items():
        if getattr(member, "__module__", None) == plugin.module:
            fixture = f"the fixture {name} of the pytest plugin {plugin.name}"
            before = set(os.environ.items())
            yield f"{fixture} gives {type(request.getfixturevalue(name)).__name__}"
            for variable, _ in os.environ.items() - before:
                yield f"{fixture} sets the variable {variable}"


def environment_facts():
    for client in (fencelog.Fencelog, fencelog.AsyncFencelog):
        with patch.object(os.environ, "get", wraps=os.environ.get) as get:
            client()._session.close(None).result()
        names = [call.args[0] for call in get.call_args_list]
        ours = [name for name in names if name.startswith("FENCELOG_")]
        yield from (f"fencelog.{client.__name__} reads the variable {name}" for name in ours)


def released():
    files = RECORDS.glob("released*.txt")
    return {line for file in files for line in file.read_text().splitlines()}


def test_the_released_api_is_still_there(request):
    current = {*module_facts(), *extra_facts(), *environment_facts(), *fixture_facts(request)}
    if os.environ.get("RECORD_RELEASED") == "true":
        new = sorted(current - released())
        with (RECORDS / f"released-{fencelog.__version__}.txt").open("a") as record:
            record.writelines(f"{line}\n" for line in new)
    assert released()
    assert sorted(released() - current) == []


def test_values_and_errors_keep_the_module_names_that_stored_pickles_have():
    for module, names in {
        "fencelog._model": ["Entry", "Kafka", "LeaseState", "Observation", "ResourceStatus"],
        "fencelog._errors": ["BusyError", "LeaseLostError", "LossReason", "RefusedError"],
    }.items():
        assert {getattr(fencelog, name).__module__ for name in names} == {module}


def test_the_package_knows_its_version():
    assert fencelog.__version__[0].isdigit()
