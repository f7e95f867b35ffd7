"""MLflow's real client and the Databricks SDK, talking to a stand-in for Unity Catalog on loopback.

The endpoints and their fields are those of MLflow's `unity_catalog_prompt` protocol files.
"""

import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest

from inspect_bisect.change.registries import fetch, parse_reference, register_version

NAME = "main.shop.clerk"
VERSIONS = f"/api/2.0/mlflow/unity-catalog/prompts/{NAME}/versions"


class UnityCatalog(BaseHTTPRequestHandler):
    def do_GET(self):
        wanted = urlsplit(self.path).path.removeprefix(f"{VERSIONS}/")
        for each in self.server.versions:
            if wanted in (each["version"], *(f"by-alias/{alias['alias']}" for alias in each.get("aliases", []))):
                return self.reply(200, each)
        return self.reply(404, {"error_code": "RESOURCE_DOES_NOT_EXIST", "message": "No such version."})

    def do_POST(self):
        body, versions = json.loads(self.rfile.read(int(self.headers["Content-Length"]))), self.server.versions
        if self.path == f"{VERSIONS}/search":
            start = int(body.get("page_token", 0))
            more = {"next_page_token": str(start + 1)} if start + 1 < len(versions) else {}
            return self.reply(200, {"prompt_versions": versions[start : start + 1], **more})
        versions.append({**body["prompt_version"], "version": str(len(versions) + 1)})
        return self.server.after_registering(self, versions[-1])

    def reply(self, status, content):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body := json.dumps(content).encode())))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def databricks(workdir, monkeypatch):
    from mlflow.utils.rest_utils import get_workspace_client

    server = ThreadingHTTPServer(("127.0.0.1", 0), UnityCatalog)
    server.versions = [
        {
            "name": NAME,
            "version": str(number),
            "template": json.dumps(text),
            "creation_timestamp": "2026-03-01T12:00:00Z",
        }
        for number, text in enumerate(["Use digits.", "Use roman numerals."], 1)
    ]
    server.versions[1] |= {"aliases": [{"alias": "production"}], "tags": [{"key": "team", "value": "sales"}]}
    environment = {"HOST": f"http://127.0.0.1:{server.server_port}", "TOKEN": "loopback", "AUTH_TYPE": "pat"}
    for name, value in {**environment, "CONFIG_FILE": str(workdir / "absent")}.items():
        monkeypatch.setenv(f"DATABRICKS_{name}", value)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "databricks")
    monkeypatch.delenv("MLFLOW_REGISTRY_URI", raising=False)
    # The SDK can look for credentials at a cloud's own addresses. Whatever it tries, it finds only this server.
    monkeypatch.setattr(
        socket, "getaddrinfo", lambda *_, **__: [(socket.AF_INET, socket.SOCK_STREAM, 0, "", server.server_address)]
    )
    get_workspace_client.cache_clear()
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


@pytest.mark.slow
def test_versions_are_read_from_unity_catalog(databricks, cli):
    (hunk,) = cli("hunks", f"mlflow:{NAME}/1", f"mlflow:{NAME}@production", "--json").json["hunks"]
    assert hunk["after"] == "Use roman numerals."
    entries = cli("log", f"mlflow:{NAME}", "--json").json["entries"]
    assert [(each["date"], each["subject"]) for each in entries] == [("2026-03-01", ""), ("2026-03-01", "@production")]
    assert "no such version" in cli("hunks", f"mlflow:{NAME}/1", f"mlflow:{NAME}/9").stderr


@pytest.mark.slow
@pytest.mark.parametrize("status", [200, 504, None], ids=["reply", "gateway timeout", "no reply"])
def test_a_fix_is_registered_once_whatever_becomes_of_the_reply(status, databricks):
    databricks.after_registering = lambda handler, made: status and handler.reply(status, made if status == 200 else {})
    base = fetch(parse_reference(f"mlflow:{NAME}/2"))
    assert register_version(base, {base.file: "Use words."}, "Mend") == f"mlflow:{NAME}/3"
    assert (len(databricks.versions), fetch(parse_reference(f"mlflow:{NAME}/3")).version.tags) == (3, {"team": "sales"})
