"""A value in Redis that refuses a stale writer. See docs/stores.md.

The token and the value are fields of one hash, and a script checks and changes them in one step.
"""

from redis import Redis

from fencelog import Lease, LeaseLostError, LossReason

CLAIM = """
if (redis.call('HGET', KEYS[1], 'token') or '') > ARGV[1] then return false end
redis.call('HSET', KEYS[1], 'token', ARGV[1])
return {redis.call('HGET', KEYS[1], 'value') or ''}
"""
WRITE = """
if redis.call('HGET', KEYS[1], 'token') ~= ARGV[1] then return false end
redis.call('HSET', KEYS[1], 'value', ARGV[2])
return {''}
"""


def claim(redis: Redis, lease: Lease) -> bytes:
    """Shuts every earlier holder out, and returns the value, which is empty at first."""
    return _run(redis, lease, CLAIM)


def write(redis: Redis, lease: Lease, value: bytes) -> None:
    """Sets the value, unless the last claim was another lease's."""
    _run(redis, lease, WRITE, value)


def _run(redis: Redis, lease: Lease, script: str, *arguments: bytes) -> bytes:
    if lease.is_shared:
        raise ValueError("a shared lease cannot claim or write; take an exclusive one")
    # Lua's numbers are doubles, which round a 64-bit integer. Text of one width compares exactly.
    reply = redis.eval(script, 1, lease.resource, f"{lease.token:020}", *arguments)
    if not reply:
        message = f"Redis refused token {lease.token}: it is not the claim on {lease.resource!r}"
        raise LeaseLostError(message, lease.resource, lease.token, LossReason.STALE_TOKEN)
    return reply[0]
