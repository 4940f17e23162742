"""Checks that a request schema has room for all of a command.

Confluent's serializer silently leaves out a field that the schema lacks, and a registry's default
compatibility rule lets anyone register a schema with fewer fields. A write would then go out
without its `expectedVersion`. Fields are named by their paths, such as `commands.changes.key`, and
an enum's symbols as `commands.kind=WRITE`.
"""

import json
from collections.abc import Iterator
from typing import Any

_ENUMS = {"kind", "then", "state"}


def of_schema(text: str) -> frozenset[str]:
    named: dict[str, Any] = {}

    def paths(schema: Any, path: str, within: tuple[str, ...]) -> Iterator[str]:
        if isinstance(schema, str):
            schema = named.get(schema.rpartition(".")[2])
        if isinstance(schema, list):
            for branch in schema:
                yield from paths(branch, path, within)
        elif schema and (name := schema.get("name", "").rpartition(".")[2]) not in within:
            if name:
                named[name], within = schema, (*within, name)
            yield from (f"{path}={symbol}" for symbol in schema.get("symbols", ()))
            yield from paths(schema.get("items"), path, within)
            for field in schema.get("fields", ()):
                yield (inner := f"{path}.{field['name']}".lstrip("."))
                yield from paths(field["type"], inner, within)

    return frozenset(paths(json.loads(text), "", ()))


def of_command(part: Any, path: str = "commands") -> set[str]:
    if isinstance(part, list):
        return set().union(*(of_command(item, path) for item in part if isinstance(item, dict)))
    paths = set()
    for name, value in part.items():
        paths.add(f"{path}.{name}={value}" if name in _ENUMS else f"{path}.{name}")
        if isinstance(value, dict | list):
            paths |= of_command(value, f"{path}.{name}")
    return paths
