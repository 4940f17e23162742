"""LangGraph checkpointers that let one worker at a time write to a thread.

    saver = FencedSaver(PostgresSaver(pool), fencelog)
    graph = builder.compile(checkpointer=saver)
    with saver.thread("ticket-7", wait=60) as config:
        graph.invoke(state, config)

They wrap the stock PostgreSQL and SQLite savers, whose tables stay as they are.
"""

try:
    import langgraph.checkpoint.postgres
    import langgraph.checkpoint.sqlite  # noqa: F401
except ImportError as error:
    raise ImportError("the fenced savers need: pip install 'fencelog[langgraph]'") from error

from fencelog.langgraph._async import AsyncFencedSaver
from fencelog.langgraph._runs import NoLeaseError
from fencelog.langgraph._sync import FencedSaver

__all__ = ["AsyncFencedSaver", "FencedSaver", "NoLeaseError"]
