"""A graph of three nodes, and fenced savers on either database."""

import operator
from contextlib import asynccontextmanager, contextmanager
from typing import Annotated, TypedDict

from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import START, StateGraph

from fencelog import AsyncFencelog
from fencelog.langgraph import AsyncFencedSaver, FencedSaver
from support import is_postgres, query


class State(TypedDict):
    done: Annotated[list[str], operator.add]


def three_nodes(saver, worker="", during=lambda node: None):
    def node(name):
        def run(state):
            during(name)
            return {"done": [name + worker]}

        return name, run

    builder = StateGraph(State).add_sequence([node("a"), node("b"), node("c")])
    return builder.add_edge(START, "a").compile(checkpointer=saver)


@contextmanager
def fenced_saver(database, fencelog):
    kind = PostgresSaver if is_postgres(database) else SqliteSaver
    with kind.from_conn_string(database) as stock:
        saver = FencedSaver(stock, fencelog)
        saver.setup()
        yield saver


@asynccontextmanager
async def async_fenced_saver(database):
    kind = AsyncPostgresSaver if is_postgres(database) else AsyncSqliteSaver
    async with AsyncFencelog() as fencelog, kind.from_conn_string(database) as stock:
        saver = AsyncFencedSaver(stock, fencelog)
        await saver.setup()
        yield saver


def stored(database):
    """Every row of the stock saver's tables."""
    others = ["checkpoint_writes", "checkpoint_blobs"] if is_postgres(database) else ["writes"]
    return [
        sorted(map(repr, query(database, f"SELECT * FROM {table}")))
        for table in ["checkpoints", *others]
    ]
