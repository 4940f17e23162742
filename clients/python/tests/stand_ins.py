"""Servers on loopback that stand between a client and the real server, or in its place."""

import select
import socket
import threading
from contextlib import contextmanager, suppress
from http.server import ThreadingHTTPServer
from socketserver import BaseRequestHandler


@contextmanager
def serving(handler):
    """Handles each connection on a thread, with an HTTP or a raw handler. Yields the address."""
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def relay(address):
    """Yields the address of a TCP relay, and an event. While that is clear, no byte gets through.

    A Kafka client goes on to the address that the broker advertises, so that is rewritten.
    """
    host, port = address.rsplit(":", 1)
    flowing = threading.Event()
    flowing.set()

    class Relay(BaseRequestHandler):
        def handle(self):
            ports = int(port), self.server.server_port
            broker, ours = (host.encode() + each.to_bytes(4, "big") for each in ports)
            with suppress(ConnectionError), socket.create_connection((host, port)) as upstream:
                other_end = {self.request: upstream, upstream: self.request}
                while True:
                    source = select.select(list(other_end), [], [])[0][0]
                    if not (data := source.recv(65536)):
                        return
                    flowing.wait()
                    other_end[source].sendall(data.replace(broker, ours))

    with serving(Relay) as relayed:
        try:
            yield relayed, flowing
        finally:
            flowing.set()
