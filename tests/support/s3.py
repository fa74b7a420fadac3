"""An S3 server on loopback, by moto."""

import secrets
import sys
from contextlib import suppress

import httpx

from tests.support.processes import free_port
from tests.support.waiting import eventually


async def bucket(processes, monkeypatch):
    """The URL of a new bucket, with the variables set that lead to it."""
    port = free_port()
    processes.start(
        [sys.executable, "-m", "moto.server", "--host", "127.0.0.1", "--port", str(port)]
    )
    endpoint, name = f"http://127.0.0.1:{port}", f"mien-{secrets.token_hex(4)}"
    for variable, value in {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }.items():
        monkeypatch.setenv(variable, value)

    def is_created():
        with suppress(httpx.TransportError):
            return httpx.put(f"{endpoint}/{name}").is_success

    await eventually(is_created, pause=0.1)
    return f"s3://{name}/prefix"
