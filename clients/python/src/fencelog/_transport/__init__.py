"""The ways in which commands reach a coordinator."""

from typing import Protocol

from fencelog._protocol._wire import Command, Outcome

IN_MEMORY = "memory://"
"""How the URL of a coordinator from `fencelog.testing` begins."""


class Transport(Protocol):
    """A way to the coordinator. It is used only on the session's event loop."""

    @property
    def trouble(self) -> str:
        """The best guess at why there is no answer."""

    async def connect(self) -> None:
        """Tries until commands can be sent, or until it is cancelled."""

    async def send(self, command: Command, request_id: str | None) -> Outcome:
        """Retries until there is an outcome or it is cancelled. The command takes effect once."""

    async def close(self) -> None: ...
