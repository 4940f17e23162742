"""Binds a fencing token to one run of a graph, and never to the whole process.

A run that has lost the lease on its LangGraph thread may still be running beside a later run of
that thread, and must not use the later run's token. So the token travels in the run's config. For
calls that have no config, or one that LangGraph has rebuilt, the token also travels in a context
variable, which the graph's Python threads and tasks inherit.

A generator has no context of its own: each step runs in that of whoever takes the item. So for a
block in a generator the brake travels in the config too, and a call finds its token by the stack.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.runnables import RunnableConfig
from langchain_core.tracers.context import register_configure_hook

from fencelog._errors import FencelogError, LossReason, lost
from fencelog._leases._generators import is_calling
from fencelog._leases._handle import Handle

F = TypeVar("F")


class NoLeaseError(FencelogError):
    """A thread was run or written to outside its `saver.thread(...)` block."""


@dataclass(eq=False)
class _Block:
    lease: Handle | None
    """None once the block has ended. A task that it started may outlive it, with its brake."""
    only_thread: str | None = None
    """Set if the block is in a generator, whose consumer's other runs share its context."""


class _Brake(BaseCallbackHandler):
    """Stops a run before its next node, model call or tool call, once its lease is lost.

    A refused save is not enough: by default, LangGraph saves in the background and runs on. The
    run may be that of an enclosing block, so a brake checks those too.
    """

    raise_error = True
    run_inline = True

    def __init__(self, *blocks: _Block):
        self.blocks = blocks

    def _check(self, *_: Any, metadata: dict[str, Any] | None = None, **__: Any) -> None:
        thread = str((metadata or {}).get("thread_id"))
        for block in self.blocks:
            if (lease := block.lease) and block.only_thread in (None, thread):
                lease.ensure_held()

    on_chain_start = on_llm_start = on_chat_model_start = on_tool_start = _check


_tokens: ContextVar[dict[str, int] | None] = ContextVar("fencelog_tokens", default=None)
_brake: ContextVar[_Brake | None] = ContextVar("fencelog_brake", default=None)
register_configure_hook(_brake, inheritable=True)


@contextmanager
def _in_context(block: _Block, resource: str, token: int, thread: str) -> Iterator[None]:
    """Adds the block to the context, and then takes only that block out again.

    A generator's block may end in another context, or inside a block that began later, so the
    variables cannot be reset to their earlier values.
    """
    outer_tokens, outer = _tokens.get() or {}, _brake.get() or _Brake()
    _tokens.set(outer_tokens | {resource: token})
    _brake.set(_Brake(block, *(b for b in outer.blocks if b.lease and b.only_thread != thread)))
    try:
        yield
    finally:
        if (tokens := dict(_tokens.get() or {})).pop(resource, None) == token:
            earlier = {resource: outer_tokens[resource]} if resource in outer_tokens else {}
            _tokens.set(tokens | earlier)
        if (brake := _brake.get()) and block in brake.blocks:
            others = [other for other in brake.blocks if other is not block]
            _brake.set(_Brake(*others) if others else None)


class Runs(Generic[F]):
    """One saver's open `thread` blocks, each with its lease and its fence."""

    def __init__(self, prefix: str):
        self._prefix = prefix
        self._open: dict[tuple[str, int], tuple[Handle, F]] = {}
        self._generators: dict[tuple[str, int], int] = {}
        """For each of them that is in a generator, the id of that generator's frame."""

    def resource(self, thread_id: object) -> str:
        if thread_id is None or thread_id == "":
            raise ValueError("a thread needs an id")
        return f"{self._prefix}{thread_id}"

    @contextmanager
    def bind(self, thread_id: str, lease: Handle, fence: F) -> Iterator[RunnableConfig]:
        resource, token = lease.resource, lease.token
        config: RunnableConfig = {"configurable": {"thread_id": thread_id, _key(resource): token}}
        # This copy of the handle outlives a dropped generator, and does not refer to its frame.
        detached = lease.on(resource)
        block, own = _Block(detached), _Block(detached)
        if lease._generator:
            block.only_thread = str(thread_id)
            config["callbacks"] = [_Brake(own)]
            self._generators[resource, token] = id(lease._generator.frame)
        self._open[resource, token] = detached, fence
        try:
            with _in_context(block, resource, token, str(thread_id)):
                yield config
        finally:
            del self._open[resource, token]
            self._generators.pop((resource, token), None)
            block.lease = own.lease = None

    def is_bound(self, config: RunnableConfig) -> bool:
        return self._token(self.resource(thread_of(config)), config) is not None

    def find(self, thread_id: object, config: RunnableConfig | None = None) -> tuple[Handle, F]:
        resource = self.resource(thread_id)
        token = self._token(resource, config)
        if token is None:
            raise NoLeaseError(
                f"thread {thread_id!r} can be changed only under its lease: do this inside"
                f" `with saver.thread({thread_id!r}) as config:` (or `async with`),"
                " and pass that config on"
            )
        if (run := self._open.get((resource, token))) is None:
            raise lost(resource, token, LossReason.RELEASED, "its `saver.thread` block has ended")
        return run

    def _token(self, resource: str, config: RunnableConfig | None) -> int | None:
        carried: int | None = (config or {}).get("configurable", {}).get(_key(resource))
        return carried or self._callers_token(resource) or (_tokens.get() or {}).get(resource)

    def _callers_token(self, resource: str) -> int | None:
        for (leased, token), frame_id in self._generators.copy().items():
            if leased == resource and is_calling(frame_id):
                return token
        return None


def thread_of(config: RunnableConfig) -> Any:
    return config.get("configurable", {}).get("thread_id")


def _key(resource: str) -> str:
    # LangGraph copies a config's scalars into each checkpoint's metadata, except those whose key
    # starts with two underscores.
    return f"__fencelog:{resource}"
