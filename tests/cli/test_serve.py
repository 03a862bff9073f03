import os
import signal
import subprocess
import sys
from urllib.parse import parse_qs, urlsplit

import httpx
import psutil

from retrieval.web.server import listen


def test_the_printed_url_holds_a_token_for_a_server_on_the_loopback(db, album_collection):
    command = [sys.executable, "-m", "retrieval", "serve", "--port=0", "--db", db]
    command += ["--collection", album_collection.database.name]
    environment = os.environ | {"RETRIEVAL_TOKEN": ""}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        try:
            url = urlsplit(process.stdout.readline().strip())
            [token] = parse_qs(url.query)["token"]
            headers = {"Authorization": f"Bearer {token}"}
            status = httpx.get(
                f"http://{url.netloc}/api/status", headers=headers, trust_env=False, timeout=60
            )
            sockets = psutil.Process(process.pid).net_connections()
        finally:
            process.send_signal(signal.SIGINT)
    assert status.json()["images"] == 15
    assert [each.laddr.ip for each in sockets if each.status == "LISTEN"] == ["127.0.0.1"]
    assert process.returncode == 0


def test_a_port_in_use_is_one_line(cli):
    with listen(0) as taken:
        status, _, message = cli("serve", "--port", taken.getsockname()[1])
    assert status == 2
    assert "already in use" in message
