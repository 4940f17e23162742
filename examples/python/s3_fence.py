"""An object in S3 that refuses a stale writer. See docs/stores.md.

The object's first line is the token, and each put requires the ETag of the version that was
checked. The token cannot go in the metadata: an ETag reflects only the body, so a claim would leave
it unchanged, and a stale put that was already on its way would pass.
"""

from botocore.client import BaseClient
from botocore.exceptions import ClientError

from fencelog import Lease, LeaseLostError, LossReason


def claim(s3: BaseClient, bucket: str, lease: Lease) -> bytes:
    """Shuts every earlier holder out, and returns the value, which is empty at first."""
    while True:
        token, value, condition = _get(s3, bucket, lease)
        if token > lease.token:
            raise _refusal(lease)
        if _put(s3, bucket, lease, value, condition):
            return value


def write(s3: BaseClient, bucket: str, lease: Lease, value: bytes) -> None:
    """Sets the value, unless the last claim was another lease's."""
    while True:
        token, _, condition = _get(s3, bucket, lease)
        if token != lease.token:
            raise _refusal(lease)
        if _put(s3, bucket, lease, value, condition):
            return


def _get(s3: BaseClient, bucket: str, lease: Lease) -> tuple[int, bytes, dict[str, str]]:
    """Returns the token, the value, and the condition that the object is still the same."""
    if lease.is_shared:
        raise ValueError("a shared lease cannot claim or write; take an exclusive one")
    try:
        stored = s3.get_object(Bucket=bucket, Key=lease.resource)
    except s3.exceptions.NoSuchKey:
        return 0, b"", {"IfNoneMatch": "*"}
    token, _, value = stored["Body"].read().partition(b"\n")
    return int(token), value, {"IfMatch": stored["ETag"]}


def _put(
    s3: BaseClient, bucket: str, lease: Lease, value: bytes, condition: dict[str, str]
) -> bool:
    """Returns False if another put came first, so that the token must be checked again."""
    body = b"%d\n%b" % (lease.token, value)
    try:
        s3.put_object(Bucket=bucket, Key=lease.resource, Body=body, **condition)
    except ClientError as error:
        if error.response["Error"]["Code"] in ("PreconditionFailed", "ConditionalRequestConflict"):
            return False
        raise
    return True


def _refusal(lease: Lease) -> LeaseLostError:
    message = f"S3 refused token {lease.token}: it is not the claim on {lease.resource!r}"
    return LeaseLostError(message, lease.resource, lease.token, LossReason.STALE_TOKEN)
