"""Real servers on loopback."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import time
import uuid

import fsspec
import pytest

_PORTS = ["master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc"]
_PORTS += ["s3.port", "s3.port.grpc"]


def free_ports(count):
    with contextlib.ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    """Start SeaweedFS, and point this process and its children at it. Yields its port."""
    if not shutil.which("weed") and not os.environ.get("CI"):
        pytest.skip("SeaweedFS (weed) is not on PATH")
    folder = tmp_path_factory.mktemp("s3")
    identity = {"name": "test", "credentials": [{"accessKey": "test", "secretKey": "secret"}], "actions": ["Admin"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    ports = dict(zip(_PORTS, free_ports(len(_PORTS)), strict=True))
    command = ["weed", "server", "-s3", f"-dir={folder}", f"-s3.config={folder / 's3.json'}", "-s3.port.iceberg=0"]
    command += ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.peers=none"]
    command += ["-master.volumeSizeLimitMB=64", "-volume.max=20", "-volume.minFreeSpace=0"]
    command += [f"-{name}={port}" for name, port in ports.items()]
    with (
        (folder / "log").open("wb") as log,
        subprocess.Popen(command, stdout=log, stderr=log, cwd=folder) as server,
        pytest.MonkeyPatch.context() as patch,
    ):
        try:
            for name in [name for name in os.environ if name.startswith("AWS_")]:
                patch.delenv(name)
            patch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{ports['s3.port']}")
            patch.setenv("AWS_ACCESS_KEY_ID", "test")
            patch.setenv("AWS_SECRET_ACCESS_KEY", "secret")
            patch.setenv("AWS_DEFAULT_REGION", "us-east-1")
            patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
            patch.setenv("no_proxy", "127.0.0.1")
            _wait_for(ports["s3.port"], server, folder / "log")
            yield ports["s3.port"]
        finally:
            server.kill()


def _wait_for(port, server, log):
    for _ in range(1200):
        assert server.poll() is None, log.read_text()
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            store = fsspec.filesystem("s3", skip_instance_cache=True)
            store.makedirs("archive", exist_ok=True)
            store.pipe_file("archive/ready", b"The port opens some seconds before a volume can be written.")
            return
        time.sleep(0.1)
    pytest.fail(log.read_text())


@pytest.fixture
def s3_url(s3_server):
    """An empty place in a bucket."""
    return f"s3://archive/{uuid.uuid4().hex}"
