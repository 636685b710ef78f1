import contextlib
import http.client
import json
import os
import subprocess
import sys
import urllib.parse

import pytest

import worlds


class Served:
    def __init__(self, address, process):
        self._process = process
        self.page, self.url = address, address.partition("/#")[0].rstrip("/")

    def stop(self, by=None):
        self._process.send_signal(by) if by else self._process.kill()
        self._process.wait(120)

    def request_in_vain(self, path):
        with contextlib.suppress(OSError):
            self.request(path, {})

    def request(self, path, body=None, method=None, **headers):
        """The status, and the reply."""
        headers = {"Content-Type": "application/json"} | {
            key.replace("_", "-"): value for key, value in headers.items()
        }
        with contextlib.closing(http.client.HTTPConnection(urllib.parse.urlsplit(self.url).netloc)) as connection:
            data = json.dumps(body).encode() if isinstance(body, dict) else body
            connection.request(method or ("GET" if body is None else "POST"), path, data, headers)
            reply = connection.getresponse()
            content = reply.read()
        return reply.status, json.loads(content) if "json" in reply.getheader("content-type") else content

    def ok(self, path, body=None):
        status, reply = self.request(path, body)
        assert status == 200, reply
        return reply

    def call(self, verb, **inputs):
        return self.ok(f"/call/{verb}", {"inputs": inputs})["outputs"]


@contextlib.contextmanager
def serving(folder, *flags):
    command = [sys.executable, "-m", "navarena_gym", "serve", "--port", "0", *map(str, flags)]
    clean = {name: value for name, value in os.environ.items() if name not in ("NAVARENA_DATA_DIR", "VLNCE_ROOT")}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=folder, env=clean) as process:
        try:
            yield Served(process.stdout.readline().split()[-1], process)
        finally:
            process.kill()


@pytest.fixture
def serve(tmp_path):
    with contextlib.ExitStack() as stack:
        yield lambda *flags: stack.enter_context(serving(tmp_path, *flags))


@pytest.fixture(scope="session")
def _shared_server(tmp_path_factory):
    root = worlds.write_data_folder(tmp_path_factory.mktemp("served"))
    marked_up = {"instruction_text": "<img src=x onerror=alert(1)> चलो", "instruction_tokens": [1]}
    worlds.write_split(root, "val_seen", [worlds.episode("a"), worlds.episode("b", instruction=marked_up)])
    with serving(root, "--data-root", root) as server:
        yield server


@pytest.fixture
def server(_shared_server):
    """R2R-CE on the tiny data folder, at its first episode."""
    _shared_server.ok("/env-panel/action/stop", {})
    _shared_server.ok("/env-panel/field/dataset", {"value": "R2R-CE"})
    return _shared_server
