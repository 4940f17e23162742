"""One coordinator instance, as the HTTP transport sees it: its address, and one request to it."""

import json
import os
import re
import ssl
from collections.abc import Mapping
from dataclasses import dataclass
from random import uniform
from typing import Any
from urllib.request import getproxies, proxy_bypass

import aiohttp
from yarl import URL

from fencelog._errors import FencelogError

DEFAULT_URL = "http://127.0.0.1:7411"
_CONNECT_TIMEOUT = 10.0
_PASSING_TROUBLE = {408, 429, *range(500, 600)}  # Proxies have codes of their own, such as 522.


class RetryError(Exception):
    """An attempt brought no decision. The next at that instance must wait `after` seconds."""

    def __init__(self, after: float = 0.0):
        self.after = after


@dataclass
class Response:
    path: str
    status: int
    headers: Mapping[str, str]
    body: bytes


class Instance:
    def __init__(self, url: str, key: str, ca_file: str | os.PathLike[str] | None):
        base = _parse(url)
        self.where = str(base.with_user(None))
        self.trouble = f"{self.where} is silent"
        self.role: str | None = None
        """What its last decision said in `Fencelog-Role`. Version 0.1.0 says nothing."""
        self._base = base
        self._proxy = _proxy(base)
        self._trust: ssl.SSLContext | bool = _trust(ca_file) if base.scheme == "https" else True
        self._headers = {"Content-Type": "application/json"}
        # A user and password in the URL take the key's place, for a proxy in front of the server.
        if key and base.user is None and base.password is None:
            self._headers["Authorization"] = f"Bearer {key}"

    async def request(
        self,
        client: aiohttp.ClientSession,
        route: str,
        timeout: float,
        body: object = None,
        query: Mapping[str, Any] | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Response:
        """Sends one request, as a POST if it has a body. Raises RetryError if no response comes."""
        url = self._base / route
        try:
            async with client.request(
                "GET" if body is None else "POST",
                url,
                params=query,
                data=None if body is None else json.dumps(body, ensure_ascii=False).encode(),
                headers={**self._headers, **(headers or {})},
                timeout=aiohttp.ClientTimeout(connect=_CONNECT_TIMEOUT, sock_read=timeout),
                allow_redirects=False,
                proxy=self._proxy,
                ssl=self._trust,
            ) as response:
                return Response(url.path, response.status, response.headers, await response.read())
        except aiohttp.ClientConnectorCertificateError as error:
            raise FencelogError(
                f"cannot trust {self.where}: {error.certificate_error};"
                " for a private CA, set FENCELOG_CA_FILE"
            ) from error
        except (aiohttp.ClientError, OSError) as error:
            self.trouble = f"cannot reach {self.where} {_explain(url, error)}"
            if not isinstance(error, aiohttp.SocketTimeoutError):
                self.role = None  # It may come back as another release.
            raise RetryError from error

    def decided(self, response: Response) -> None:
        """Notes the role in a response. Raises RetryError if the response is no decision."""
        if response.status in _PASSING_TROUBLE:
            text = response.body[:300].decode(errors="replace")
            self.trouble = f"{self.where} answered {response.status}: {text!r}"
            raise RetryError(_retry_after(response))
        self.trouble = f"{self.where} is silent"
        if response.status in (200, 202):
            self.role = response.headers.get("Fencelog-Role")

    def stranger(self, response: Response) -> FencelogError:
        self.trouble = (
            f"{self.where} does not answer as Fencelog does:"
            f" {response.path} gave status {response.status}"
        )
        return FencelogError(self.trouble)


def _retry_after(response: Response) -> float:
    """The server's Retry-After plus jitter, so that refused callers do not all retry together."""
    seconds = response.headers.get("Retry-After", "")
    return int(seconds) * uniform(1, 1.5) if re.fullmatch(r"[0-9]{1,9}", seconds) else 0.0


def _explain(url: URL, error: Exception) -> str:
    # The whole text of a ClientResponseError has a URL, which may have a proxy's password.
    cause = error.message if isinstance(error, aiohttp.ClientResponseError) else str(error)
    garbled = isinstance(error, aiohttp.ClientResponseError | aiohttp.ServerDisconnectedError)
    advice = "check that a coordinator is running there"
    if url.scheme == "http" and garbled:
        advice = "if the server has TLS, use https://"
    # OpenSSL versions use different messages for a response that is not TLS.
    elif re.search("WRONG_VERSION_NUMBER|record layer failure", cause):
        advice = "if the server has no TLS, use http://"
    return f"({' '.join(cause.split()) or type(error).__name__}); {advice}"


def _parse(text: str) -> URL:
    try:
        url = URL(text.strip())
    except ValueError as error:
        raise ValueError(f"the URL must look like {DEFAULT_URL}: {error}") from None
    if url.scheme not in ("http", "https") or not url.host:
        raise ValueError(f"the URL must look like {DEFAULT_URL}, not {text!r}")
    return url


def _proxy(url: URL) -> URL | None:
    """The environment's proxy. Left to aiohttp, this would cost a thread hop in each request."""
    # A proxy on another machine would connect to its own loopback.
    if re.fullmatch(r"localhost|127(\.\d+){3}|::1", url.host or ""):
        return None
    proxies = getproxies()
    address = proxies.get(url.scheme) or proxies.get("all")
    if not address or proxy_bypass(f"{url.host}:{url.port}"):
        return None
    proxy = URL(address if "://" in address else f"http://{address}")
    if proxy.scheme not in ("http", "https"):
        raise ValueError(
            f"a {proxy.scheme} proxy cannot be used; name an HTTP proxy in"
            f" {url.scheme.upper()}_PROXY, or add {url.host} to NO_PROXY"
        )
    return proxy


def _trust(ca_file: str | os.PathLike[str] | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca_file or None)
    except OSError as error:
        raise ValueError(f"cannot read certificates from {ca_file}: {error}") from None
