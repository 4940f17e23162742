"""The examples that fence Redis and S3, on a real redis-server and on moto's server."""

import shutil
import subprocess
from contextlib import suppress
from functools import partial
from importlib import import_module
from types import SimpleNamespace

import pytest

from fencelog import Fencelog, LeaseLostError, LossReason
from support import PATIENCE, ROOT, eventually, free_port, require
from test_manual import example

BUCKET = "my-bucket"


@pytest.fixture(scope="session")
def redis(tmp_path_factory):
    from redis import ConnectionError, Redis

    def is_up():
        with suppress(ConnectionError):
            return client.ping()

    require(shutil.which("redis-server"), "redis-server is not on the PATH")
    port, folder = free_port(), tmp_path_factory.mktemp("redis")
    command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
        try:
            with Redis("127.0.0.1", port, retry=None) as client:
                eventually(is_up)
                yield client
        finally:
            process.kill()


@pytest.fixture(scope="session")
def s3():
    # These are slow to import, and most of the processes that collect this file never need them.
    import boto3
    from botocore.config import Config
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    try:
        # With all of this given, boto has no reason to ask a cloud's metadata service.
        client = boto3.client(
            "s3",
            endpoint_url=f"http://127.0.0.1:{server.get_host_and_port()[1]}",
            region_name="us-east-1",
            aws_access_key_id="dummy",
            aws_secret_access_key="dummy",
            config=Config(defaults_mode="legacy", proxies={}),
        )
        client.create_bucket(Bucket=BUCKET)
        yield client
    finally:
        server.stop()


@pytest.fixture(params=["redis", "s3"])
def store(request, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples" / "python")
    client, fence = request.getfixturevalue(request.param), import_module(f"{request.param}_fence")
    given = (client, BUCKET) if request.param == "s3" else (client,)
    claim, write = partial(fence.claim, *given), partial(fence.write, *given)
    return SimpleNamespace(name=request.param, client=client, claim=claim, write=write)


@pytest.fixture
def fencelog(fencelog_coordinator):
    with Fencelog(fencelog_coordinator.url) as fencelog:
        yield fencelog


@pytest.fixture
def holders(fencelog_coordinator, fencelog, resource):
    """A paused holder that believes in its lease, and its successor."""
    paused = fencelog.lease(resource, ttl=3600).acquire()
    fencelog_coordinator.expire(resource, notify=False)
    return paused, fencelog.lease(resource).acquire()


def test_a_stale_writer_is_refused_from_its_successors_claim_on(store, holders):
    paused, successor = holders
    assert store.claim(paused) == b""
    store.write(paused, b"first\n\xff")
    assert store.claim(successor) == b"first\n\xff"
    for stale in (lambda: store.write(paused, b"stale"), lambda: store.claim(paused)):
        with pytest.raises(LeaseLostError) as loss:
            stale()
        assert (loss.value.token, loss.value.reason) == (paused.token, LossReason.STALE_TOKEN)
    assert store.claim(successor) == b"first\n\xff"
    store.write(successor, b"second")
    assert store.claim(successor) == b"second"


def test_a_write_needs_a_claim_and_a_claim_an_exclusive_lease(store, fencelog, resource):
    with fencelog.lease(resource) as lease, pytest.raises(LeaseLostError):
        store.write(lease, b"unclaimed")
    with fencelog.lease(resource, shared=True) as lease, pytest.raises(ValueError, match="shared"):
        store.claim(lease)


@pytest.mark.parametrize("token", [9, 10**15, 2**53, 2**63 - 2])
def test_neighbouring_tokens_are_told_apart(store, resource, token):
    old, new = (
        SimpleNamespace(resource=resource, token=each, is_shared=False)
        for each in (token, token + 1)
    )
    store.claim(old)
    store.claim(new)
    for stale in (lambda: store.write(old, b"stale"), lambda: store.claim(old)):
        with pytest.raises(LeaseLostError):
            stale()
    store.write(new, b"v")


@pytest.mark.parametrize("store", ["s3"], indirect=True)
@pytest.mark.parametrize("paused_in", ["first claim", "write"])
def test_a_claim_between_the_check_and_the_put_stops_that_put(store, holders, paused_in):
    paused, successor = holders
    event, stale = "before-call.s3.PutObject", partial(store.claim, paused)
    if paused_in == "write":
        store.claim(paused)
        stale = partial(store.write, paused, b"stale")

    def overtake(**_):
        store.client.meta.events.unregister(event, overtake)
        store.claim(successor)

    store.client.meta.events.register(event, overtake)
    with pytest.raises(LeaseLostError):
        stale()
    stored = store.client.get_object(Bucket=BUCKET, Key=paused.resource)
    assert stored["Body"].read() == b"%d\n" % successor.token


def test_the_manuals_counter_counts(store, fencelog):
    for _ in range(2):
        code = example("docs/stores.md", f"{store.name}_fence")
        exec(code, {"fencelog": fencelog, store.name: store.client})
    # This test may be running for the other store too, under the same name.
    with fencelog.lease("visits", wait=PATIENCE) as lease:
        assert store.claim(lease) == b"2"
