"""The stored entries. Tokens are checked before anything here is changed."""

from collections.abc import Iterator

from fencelog._protocol._wire import Command, Outcome
from fencelog.testing._validation import Refusal


class Entries:
    def __init__(self) -> None:
        self.by_resource: dict[str, dict[str, Outcome]] = {}
        """A deleted entry stays, without a value, since its version goes on counting."""

    def find(self, resource: str, key: str) -> Outcome | None:
        entry = self.by_resource.get(resource, {}).get(key)
        return entry if entry and "value" in entry else None

    def check(self, resource: str, change: Command, /, **culprit: object) -> None:
        """Refuses a write or delete that does not fit the entry as it is."""
        entry = self.find(resource, change["key"])
        version = entry["version"] if entry else 0
        if change.get("expectedVersion", version) != version:
            raise Refusal("VERSION_CONFLICT", version=version, **culprit)
        if not entry and "value" not in change:
            raise Refusal("NOT_FOUND", **culprit)

    def apply(self, resource: str, change: Command, token: int) -> int:
        entries = self.by_resource.setdefault(resource, {})
        version: int = entries.get(change["key"], {}).get("version", 0) + 1
        value = {"value": change["value"]} if "value" in change else {}
        entries[change["key"]] = {"version": version, "token": token, **value}
        return version

    def listed(self, prefix: str, only_key: str | None) -> Iterator[Outcome]:
        for resource in sorted(name for name in self.by_resource if name.startswith(prefix)):
            for key in sorted(self.by_resource[resource]):
                if only_key in (None, key) and (entry := self.find(resource, key)):
                    yield entry | {"resource": resource, "key": key}
