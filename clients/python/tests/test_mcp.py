"""`fencelog mcp`, driven by the official MCP client."""

import asyncio
import json
import re
import signal
import subprocess
from contextlib import asynccontextmanager

import pytest
from mcp import Client, StdioServerParameters

from fencelog import LeaseLostError
from support import FENCELOG, PATIENCE, ROOT, eventually, free_port


class Agent:
    def __init__(self, client):
        self.client = client

    async def call(self, tool, arguments, *, error):
        result = await self.client.call_tool(tool, arguments)
        text = "\n".join(block.text for block in result.content)
        assert (result.is_error, "token" in text) == (error, False), text
        return text

    async def does(self, tool, **arguments):
        return await self.call(tool, arguments, error=False)

    async def fails(self, tool, **arguments):
        return await self.call(tool, arguments, error=True)


@asynccontextmanager
async def agent(url, *options):
    program, *arguments = [*FENCELOG, "mcp", "--url", url, *options]
    async with Client(StdioServerParameters(command=program, args=arguments)) as client:
        yield Agent(client)


async def until(condition):
    await asyncio.to_thread(eventually, condition)


async def test_two_servers_compete_for_one_resource(server, fencelog, resource):
    async with agent(server.url, "--holder", "bob") as bob:
        async with agent(server.url, "--holder", "ann", "--ttl", "1h", "--max-hold", "2h") as ann:
            race = [each.client.call_tool("acquire", {"resource": resource}) for each in (ann, bob)]
            refused = [result.is_error for result in await asyncio.gather(*race)]
            assert sorted(refused) == [False, True]
            await (bob if refused[0] else ann).does("release", resource=resource)

            assert "at most 120 min" in await ann.does("acquire", resource=resource)
            assert re.search(
                r"held by 'ann', whose lease has \d+ min left.*wait_seconds",
                await bob.fails("acquire", resource=resource),
            )
            assert "held by 'ann'" in await bob.does("status", resource=resource)
            assert "do not hold" in await bob.fails("write", resource=resource, value="mine")
            assert "do not hold" in await bob.fails("release", resource=resource)
            await ann.does("write", resource=resource, key="k", value="één\n✓", expected_version=0)
            conflict = await ann.fails(
                "write", resource=resource, key="k", value="", expected_version=0
            )
            assert "is at version 1" in conflict

            # A wait that the client cancels must not end in a lease that the model never hears of.
            cancelled = asyncio.create_task(bob.does("acquire", resource=resource, wait_seconds=50))
            await until(lambda: fencelog.inspect(resource).waiters == 1)
            cancelled.cancel()
            await until(lambda: fencelog.inspect(resource).waiters == 0)
            waiting = asyncio.create_task(bob.does("acquire", resource=resource, wait_seconds=50))
            await until(lambda: fencelog.inspect(resource).waiters == 1)

        # Ann's server has released on its way out, an hour before the lease would have ended.
        assert "Acquired" in await waiting
        assert (await bob.does("read", resource=resource, key="k")).endswith("follows.\néén\n✓")
        assert "held by you" in await bob.does("status", resource=resource)


async def test_one_agent_through_losses_lists_and_mistakes(server, fencelog, resource):
    a, b, c = names = [f"{resource}/{letter}" for letter in "abc"]
    async with agent(server.url, "--holder", "ann", "--ttl", "10m") as ann:
        documented = re.findall(r"(?m)^\| `(\w+)` \|", (ROOT / "docs" / "mcp.md").read_text())
        assert [tool.name for tool in (await ann.client.list_tools()).tools] == documented

        # An agent that has forgotten everything finds its own lease, and never its successor's.
        await ann.does("acquire", resource=a)
        assert a in await ann.does("my_leases")
        assert "this session has held" in await ann.fails("acquire", resource=a)
        await ann.does("write", resource=a, value="first")
        heir = fencelog.transfer(a, "ann", ttl=600)
        assert re.fullmatch(
            f"LEASE LOST: your lease on '{a}' has passed.*\nYou hold no leases.",
            await ann.does("my_leases"),
        )
        assert "LEASE LOST" not in await ann.fails("write", resource=a, value="late")
        await ann.fails("release", resource=a)
        await ann.fails("acquire", resource=a)
        assert (fencelog.read(a).text, fencelog.revoke(a)) == ("first", heir)

        await ann.does("acquire", all_of=names)
        await ann.does("write", resource=b, key="result", value="done")
        fencelog.revoke(c)
        assert re.match("LEASE LOST.*was revoked", await ann.fails("acquire", resource=a))
        await until(lambda: [fencelog.inspect(name).state for name in names] == ["FREE"] * 3)

        assert f"Acquired '{c}'" in await ann.does("acquire", any_of=[b, c], unless_key="result")
        assert "in use" in await ann.fails("acquire", any_of=[b, c], unless_key="result")
        await ann.does("write", resource=c, key="result", value="done")
        await ann.does("release", resource=c)
        assert "Nothing is left" in await ann.fails("acquire", any_of=[b, c], unless_key="result")

        for arguments, cause in [
            ({}, "exactly one of"),
            ({"resource": a, "all_of": names}, "exactly one of"),
            ({"any_of": []}, "anyOf|resources"),
            ({"all_of": [a, a]}, "twice"),
            ({"resource": "line\nbreak"}, "control"),
            ({"resource": a, "ttl": 5}, "ttl"),
            ({"resource": a, "wait_seconds": "long"}, "wait_seconds"),
        ]:
            assert re.search(cause, await ann.fails("acquire", **arguments))
        assert await ann.does("my_leases") == "You hold no leases."
        assert "There is no entry" in await ann.does("read", resource=a, key="absent")
        with fencelog.lease(a) as lease:
            lease.write("bytes", b"\xff\x00")
        assert (await ann.does("read", resource=a, key="bytes")).endswith("Base64.\n/wA=")

        # The longest value fits the protocol's one line, and calls made together are all answered.
        await ann.does("acquire", resource=a)
        await ann.does("write", resource=a, value="\1" * 512 * 1024)
        assert (await ann.does("read", resource=a)).count("\1") == 512 * 1024
        together = asyncio.gather(*(ann.does("status", resource=b) for _ in range(50)))
        assert len(set(await asyncio.wait_for(together, PATIENCE))) == 1


async def test_it_renews_for_an_idle_agent_up_to_the_maximum_hold(server, fencelog, resource):
    async with agent(server.url, "--ttl", "4s", "--grace", "0s", "--max-hold", "6s") as idle:
        await idle.does("acquire", resource=resource)
        token = fencelog.inspect(resource).token
        await until(lambda: fencelog.inspect(resource).state == "FREE")
        assert re.match("LEASE LOST.*maximum hold", await idle.does("status", resource="other"))
        with pytest.raises(LeaseLostError, match="maximum hold"):
            fencelog.write(resource, token, "k", "late")


async def test_an_absent_coordinator_is_an_error_that_says_where_it_looked():
    url = f"http://127.0.0.1:{free_port()}"
    async with agent(url, "--timeout", "500ms") as alone:
        assert re.search(f"do not do the work.*{url}", await alone.fails("acquire", resource="r"))


def test_it_prints_nothing_but_protocol_and_releases_on_a_signal(server, fencelog, resource):
    me = {"name": "test", "version": "1"}
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": me}
    acquire = {"name": "acquire", "arguments": {"resource": resource}}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": acquire},
    ]
    command = [*FENCELOG, "mcp", "--url", server.url, "--ttl", "10m"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            for message in messages:
                process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
                process.stdin.flush()
                if "id" in message:
                    assert json.loads(process.stdout.readline())["id"] == message["id"]
            assert fencelog.inspect(resource).state == "HELD"
            process.send_signal(signal.SIGTERM)
            process.wait(PATIENCE)
            assert process.stdout.read() == b""
        finally:
            process.kill()
    eventually(lambda: fencelog.inspect(resource).state == "FREE")
