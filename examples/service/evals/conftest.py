import socket
import subprocess
import sys

import httpx
import pytest


@pytest.fixture(scope="session")
def service():
    """Starts the service from the current folder, so that it has the prompts under test."""
    with socket.create_server(("127.0.0.1", 0)) as port:
        words = [sys.executable, "-m", "uvicorn", "app:app", "--fd", str(port.fileno()), "--log-level", "warning"]
        server, address = subprocess.Popen(words, pass_fds=[port.fileno()]), port.getsockname()
    with server, httpx.Client(base_url=f"http://127.0.0.1:{address[1]}", timeout=90) as client:
        yield client
        server.terminate()
