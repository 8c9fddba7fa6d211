import json
import os
import re
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import httpx
import pytest

from tests.flows.processes import eventually, records

pytestmark = pytest.mark.slow


@pytest.fixture
def webhook():
    """A receiver on loopback: its address, and the texts that it was sent."""
    texts = []

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            texts.append(json.loads(self.rfile.read(int(self.headers["content-length"])))["text"])
            self.send_response(204)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as server:
        Thread(target=server.serve_forever, args=(0.05,)).start()
        yield f"http://127.0.0.1:{server.server_port}", texts
        server.shutdown()


def test_the_documented_script_reports_a_failed_and_a_missing_run(firstlight, prefect_api, webhook):
    address, texts = webhook
    page = (Path(__file__).parents[2] / "docs/alerts.md").read_text()
    script = re.search(r"```python\n(.*?)```", page, re.DOTALL)[1]
    script, n_addresses = re.subn(r"https://[\w./]+", address, script)
    assert n_addresses == 1
    script = script.replace("hours=26", "seconds=10")
    environment = os.environ | {"PREFECT_API_URL": prefect_api}
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)
    try:
        assert (
            firstlight("run", "--interactions", "gone.csv", "--items", "gone.csv").returncode == 1
        )

        def sent(subject):
            return eventually(lambda: [each for each in texts if each.startswith(subject)], 90)

        (failure,) = sent("Firstlight failed")
        assert "gone.csv: no file is there" in failure
        assert sent("Firstlight is overdue")[0].endswith("No run has published in time.")
    finally:
        login = tuple(os.environ["PREFECT_API_AUTH_STRING"].split(":"))
        for automation in records(prefect_api, "automations"):
            httpx.delete(f"{prefect_api}/automations/{automation['id']}", auth=login)
