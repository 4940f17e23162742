"""Binds a fencing token to one run of a graph, and never to the whole process.

A run that has lost the lease on its LangGraph thread may still be running beside a later run of
that thread, and must not use the later run's token. So the token travels in the run's config. For
calls that have no config, or one that LangGraph has rebuilt, the token also travels in a context
variable, which the graph's Python threads and tasks inherit.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Generic, TypeVar

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.runnables import RunnableConfig
from langchain_core.tracers.context import register_configure_hook

from fencelog._errors import FencelogError, LossReason, lost
from fencelog._handle import Handle

F = TypeVar("F")


class NoLeaseError(FencelogError):
    """A thread was run or written to outside its `saver.thread(...)` block."""


class _Brake(BaseCallbackHandler):
    """Stops a run before its next node, model call or tool call, once its lease is lost.

    A refused save is not enough: by default, LangGraph saves in the background and runs on.
    """

    raise_error = True
    run_inline = True

    def __init__(self, lease: Handle, outer: "_Brake | None"):
        self.lease: Handle | None = lease
        self._outer = outer

    def _check(self, *_: Any, **__: Any) -> None:
        if lease := self.lease:
            lease.ensure_held()
        # The run may be that of an enclosing block.
        if self._outer:
            self._outer._check()

    on_chain_start = on_llm_start = on_chat_model_start = on_tool_start = _check


_tokens: ContextVar[dict[str, int] | None] = ContextVar("fencelog_tokens", default=None)
_brake: ContextVar[_Brake | None] = ContextVar("fencelog_brake", default=None)
register_configure_hook(_brake, inheritable=True)


class Runs(Generic[F]):
    """One saver's open `thread` blocks, each with its lease and its fence."""

    def __init__(self, prefix: str):
        self._prefix = prefix
        self._open: dict[tuple[str, int], tuple[Handle, F]] = {}

    def resource(self, thread_id: object) -> str:
        if thread_id is None or thread_id == "":
            raise ValueError("a thread needs an id")
        return f"{self._prefix}{thread_id}"

    @contextmanager
    def bind(self, thread_id: str, lease: Handle, fence: F) -> Iterator[RunnableConfig]:
        outer_tokens, outer_brake = _tokens.get(), _brake.get()
        brake = _Brake(lease, outer_brake)
        self._open[lease.resource, lease.token] = lease, fence
        _tokens.set((outer_tokens or {}) | {lease.resource: lease.token})
        _brake.set(brake)
        try:
            yield {"configurable": {"thread_id": thread_id, _key(lease.resource): lease.token}}
        finally:
            del self._open[lease.resource, lease.token]
            # A task that was started in the block inherits the brake, and may outlive the lease.
            brake.lease = None
            # ContextVar.reset() would fail if a generator ends the block in another context.
            _tokens.set(outer_tokens)
            _brake.set(outer_brake)

    def is_bound(self, config: RunnableConfig) -> bool:
        return self._token(self.resource(thread_of(config)), config) is not None

    def find(self, thread_id: object, config: RunnableConfig | None = None) -> tuple[Handle, F]:
        resource = self.resource(thread_id)
        token = self._token(resource, config)
        if token is None:
            raise NoLeaseError(
                f"thread {thread_id!r} can be changed only under its lease: do this inside"
                f" `with saver.thread({thread_id!r}) as config:` (or `async with`)"
            )
        if (run := self._open.get((resource, token))) is None:
            raise lost(resource, token, LossReason.RELEASED, "its `saver.thread` block has ended")
        return run

    def _token(self, resource: str, config: RunnableConfig | None) -> int | None:
        carried: int | None = (config or {}).get("configurable", {}).get(_key(resource))
        return carried or (_tokens.get() or {}).get(resource)


def thread_of(config: RunnableConfig) -> Any:
    return config.get("configurable", {}).get("thread_id")


def _key(resource: str) -> str:
    # LangGraph copies a config's scalars into each checkpoint's metadata, except those whose key
    # starts with two underscores.
    return f"__fencelog:{resource}"
