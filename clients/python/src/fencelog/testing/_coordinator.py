"""What a test does to the in-memory coordinator."""

from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress

from typing_extensions import Self

from fencelog import _arguments
from fencelog._errors import FencelogError, RefusedError
from fencelog._model import Duration
from fencelog.testing._claims import Claim
from fencelog.testing._namespace import Namespace
from fencelog.testing._rules import Rules


class InMemoryCoordinator:
    """An empty namespace with the default limits, for the clients of this process.

    Its methods may be called from any thread or coroutine. When one returns, each holder that is
    told of a loss already counts its lease as lost. Its `on_lost` runs soon after.
    """

    def __init__(self) -> None:
        self._namespace = Namespace()

    @property
    def url(self) -> str:
        """The target for `Fencelog` and `AsyncFencelog`, or the value for FENCELOG_URL."""
        return self._namespace.url

    def expire(self, resource: str, *, notify: bool = True) -> None:
        """Ends every lease that covers the resource, as if it had not been renewed.

        With `notify=False` the holder is like a worker that has just woken from a pause: it finds
        out only at its next write, renewal or release. Raises RefusedError if there is no lease.
        """
        self._end(resource, "EXPIRED", notify)

    def revoke(self, resource: str, *, notify: bool = True) -> None:
        """As `expire`, but as if an operator had revoked the leases."""
        self._end(resource, "REVOKED", notify)

    def advance(self, duration: Duration) -> None:
        """Moves the coordinator's clock ahead, while open clients keep their leases renewed.

        Delays, cool-downs, maximum holds, waits in a queue and leases that nobody renews run out.
        """
        millis = _arguments.millis("duration", duration)
        with self._step():
            self._namespace.skip(millis)

    def close(self) -> None:
        """Refuses new clients, and starts closing those that are still open."""
        self._namespace.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _end(self, resource: str, cause: str, notify: bool) -> None:
        _arguments.check_text("resource", resource)
        with self._step() as rules:
            covering = rules.leases.index.conflicts(Claim(resource))
            if not (leases := [lease for lease in covering if not lease.is_cool_down]):
                raise RefusedError(f"{resource!r} has no live lease", "NOT_FOUND")
            if cause == "EXPIRED":  # The members of a set are renewed together.
                tokens = {lease.token for lease in leases}
                leases = [lease for lease in rules.leases.live() if lease.token in tokens]
                leases.sort(key=lambda lease: not lease.claim.covers(resource))
            for lease in leases:
                rules.end(lease, cause)
                if not notify:
                    rules.notices.pop()
            rules.serve()

    @contextmanager
    def _step(self) -> Iterator[Rules]:
        deliveries: list[Future[None]] = []
        with self._namespace.step(deliveries) as rules:
            yield rules
        for delivery in deliveries:
            with suppress(FencelogError):  # The client has just closed.
                delivery.result()
