"""The HTTP transport: one request for each command. It carries no notices."""

import asyncio
import os
import re
import ssl
from base64 import b64decode, b64encode
from random import uniform
from time import monotonic
from uuid import uuid4

import httpx

from fencelog._errors import FencelogError
from fencelog._wire import Command, Outcome, backoff

_DEFAULT_URL = "http://127.0.0.1:7411"
_PATIENCE = 10.0
_PASSING_TROUBLE = {408, 429, 500, 502, 503, 504}
_QUERIES = {"READ": "v1/read", "INSPECT": "v1/status"}
# The one route for acquiring tells these kinds apart by the name of a field.
_RENAMED = {
    "ACQUIRE_ANY": ("resources", "anyOf"),
    "ACQUIRE_ALL": ("resources", "allOf"),
    "ACQUIRE_HANDED": ("holder", "handedTo"),
}


class HttpTransport:
    def __init__(self, url: str | None, key: str | None, ca_file: str | os.PathLike[str] | None):
        base = _parse(url or os.environ.get("FENCELOG_URL") or _DEFAULT_URL)
        key = (key or os.environ.get("FENCELOG_KEY", "")).strip()
        if not re.fullmatch(r"[!-~]*", key):
            raise ValueError("the key must be printable ASCII without spaces")
        self._where = str(base.copy_with(userinfo=b""))
        self.trouble = f"{self._where} is silent"
        self._client = httpx.AsyncClient(
            base_url=base,
            headers={"Authorization": f"Bearer {key}"} if key else {},
            verify=_trust(base, ca_file or os.environ.get("FENCELOG_CA_FILE")),
            # Ignore the environment's proxy for a loopback address: a proxy on another machine
            # would connect to its own loopback.
            trust_env=not re.fullmatch(r"localhost|127(\.\d+){3}|::1", base.host),
            # With a cap, acquires that wait could take every connection and starve renewals.
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=20),
        )

    async def connect(self) -> None:
        pauses = backoff(0.1, 1)
        probe = self._client.build_request("GET", "healthz", timeout=_PATIENCE)
        while isinstance(response := await self._attempt(probe), float):
            await asyncio.sleep(max(response, next(pauses)))
        if not response.is_success:
            raise self._stranger(response)

    async def send(self, command: Command, request_id: str | None) -> Outcome:
        request_id = request_id or uuid4().hex
        wait_ends = monotonic() + command.get("waitMs", 0) / 1000
        pauses = backoff(0.1, 1)
        while isinstance(
            response := await self._attempt(self._request(command, request_id)), float
        ):
            # Renewals ignore Retry-After, because the lease could expire meanwhile, and the next
            # try may reach another instance.
            asked = 0 if command["kind"] == "RENEW" else response
            await asyncio.sleep(max(asked, next(pauses)))
            if "waitMs" in command:
                # Send only the remaining wait. The changed command needs a new request id, which is
                # safe because the ticket alone deduplicates an acquire.
                command = command | {"waitMs": max(0, round((wait_ends - monotonic()) * 1000))}
                request_id = uuid4().hex
        return self._outcome(response)

    async def close(self) -> None:
        await self._client.aclose()

    def _request(self, command: Command, request_id: str) -> httpx.Request:
        fields = dict(command)
        kind = fields.pop("kind")
        if kind in _QUERIES:
            return self._client.build_request(
                "GET", _QUERIES[kind], params=fields, timeout=_PATIENCE
            )
        if kind in _RENAMED:
            ours, theirs = _RENAMED[kind]
            fields[theirs] = fields.pop(ours)
            kind = "ACQUIRE"
        if "value" in fields:
            fields["valueBase64"] = b64encode(fields.pop("value")).decode()
        return self._client.build_request(
            "POST",
            f"v1/{kind.lower()}",
            json=fields,
            headers={"Idempotency-Key": request_id},
            timeout=httpx.Timeout(_PATIENCE, read=_PATIENCE + fields.get("waitMs", 0) / 1000),
        )

    async def _attempt(self, request: httpx.Request) -> httpx.Response | float:
        """Sends the request once. Returns the response, or the minimum seconds before a retry."""
        try:
            response = await self._client.send(request)
        except (httpx.RequestError, ssl.SSLError) as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                raise FencelogError(
                    f"cannot trust {self._where}: {error}; for a private CA, set FENCELOG_CA_FILE"
                ) from error
            self.trouble = (
                f"cannot reach {self._where} ({str(error) or type(error).__name__});"
                f" {_advice(request.url, error)}"
            )
            return 0.0
        if response.status_code in _PASSING_TROUBLE:
            self.trouble = f"{self._where} answered {response.status_code}: {response.text[:300]!r}"
            return _retry_after(response)
        self.trouble = f"{self._where} is silent"
        return response

    def _outcome(self, response: httpx.Response) -> Outcome:
        try:
            body = {name: value for name, value in response.json().items() if value is not None}
        except (ValueError, AttributeError):
            raise self._stranger(response) from None
        if not response.is_success:
            if "code" not in body:
                raise self._stranger(response)
            return body | {"kind": "REFUSED", "message": body.get("detail", body["code"])}
        if "valueBase64" in body:
            body["value"] = b64decode(body["valueBase64"])
        elif "value" in body:
            body["value"] = body["value"].encode()
        return body | {"kind": "QUEUED" if body.get("queued") else "ACCEPTED"}

    def _stranger(self, response: httpx.Response) -> FencelogError:
        return FencelogError(
            f"{self._where} does not answer as Fencelog does:"
            f" {response.request.url.path} gave status {response.status_code}"
        )


def _retry_after(response: httpx.Response) -> float:
    """The server's Retry-After plus jitter, so that refused callers do not all retry together."""
    seconds = response.headers.get("Retry-After", "")
    return int(seconds) * uniform(1, 1.5) if re.fullmatch(r"[0-9]{1,9}", seconds) else 0.0


def _advice(url: httpx.URL, error: Exception) -> str:
    if url.scheme == "http" and isinstance(error, httpx.RemoteProtocolError):
        return "if the server has TLS, use https://"
    # OpenSSL versions use different messages for a response that is not TLS.
    if re.search("WRONG_VERSION_NUMBER|record layer failure", str(error)):
        return "if the server has no TLS, use http://"
    return "check that a coordinator is running there"


def _parse(text: str) -> httpx.URL:
    try:
        url = httpx.URL(text.strip())
    except httpx.InvalidURL as error:
        raise ValueError(f"the URL must look like {_DEFAULT_URL}: {error}") from None
    if url.scheme not in ("http", "https") or not url.host:
        raise ValueError(f"the URL must look like {_DEFAULT_URL}, not {text!r}")
    return url


def _trust(url: httpx.URL, ca_file: str | os.PathLike[str] | None) -> ssl.SSLContext:
    if url.scheme == "http":
        # Plain HTTP never uses the context, so skip the slow loading of the system's certificates.
        return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        return ssl.create_default_context(cafile=ca_file or None)
    except OSError as error:
        raise ValueError(f"cannot read certificates from {ca_file}: {error}") from None
