"""What HTTP adds to a search, and how the server stands up to many clients and a restart.

    python benchmarks/serve.py PICTURES QUERIES

The pictures go into a temporary database. The server is `retrieval serve`, in its own process.
"""

import argparse
import http.client
import json
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import cycle, islice
from pathlib import Path
from statistics import fmean, median
from urllib.parse import parse_qs, urlsplit

import psutil

from retrieval import Collection
from retrieval.pictures.discovery import find_pictures
from retrieval.store import server

_BOUNDARY = b"0f3c9a7e5b1d4286"


class Client:
    """The standard library's client on one connection, so that little of the time is its own."""

    def __init__(self, url: str) -> None:
        parts = urlsplit(url)
        self.connection = http.client.HTTPConnection(parts.netloc)
        self.headers = {
            "Authorization": f"Bearer {parse_qs(parts.query)['token'][0]}",
            "Content-Type": f"multipart/form-data; boundary={_BOUNDARY.decode()}",
        }

    def search(self, picture: bytes) -> dict:
        head = b'--%b\r\nContent-Disposition: form-data; name="image"; filename="-"' % _BOUNDARY
        body = b"%b\r\n\r\n%b\r\n--%b--\r\n" % (head, picture, _BOUNDARY)
        self.connection.request("POST", "/api/search", body, self.headers)
        return json.load(self.connection.getresponse())


@contextmanager
def serving(db: str, collection: str = "retrieval") -> Iterator[tuple[psutil.Process, str]]:
    command = ["env", "-u", "RETRIEVAL_TOKEN", sys.executable, "-m", "retrieval", "serve"]
    command += ["--port=0", "--db", db, "--collection", collection]
    with psutil.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            yield process, process.stdout.readline().decode().strip()
        finally:
            process.terminate()


def overhead(collection: Collection, url: str, queries: list[bytes], rounds: int) -> None:
    """The two ways take turns on each query, so that both meet the same machine."""
    ways = {"Python": collection.search, "HTTP": Client(url).search}
    for query in queries:
        assert ways["HTTP"](query) == ways["Python"](query).to_dict()
    times = {name: [[] for _ in queries] for name in ways}
    for round in range(rounds):
        for number, query in enumerate(queries):
            for name in sorted(ways, reverse=(round + number) % 2 == 1):
                start = time.perf_counter()
                ways[name](query)
                times[name][number].append(time.perf_counter() - start)
    python, served = (1000 * fmean(map(median, times[name])) for name in ways)
    print(f"A search: Python {python:.1f} ms, HTTP {served:.1f} ms, {served / python:.2f} times")


def load(
    process: psutil.Process, url: str, queries: list[bytes], clients: int, seconds: int
) -> None:
    end = time.monotonic() + seconds

    def keep_asking(number: int) -> Counter[str]:
        client, outcomes = Client(url), Counter[str]()
        for query in islice(cycle(queries), number, None):
            if time.monotonic() > end:
                break
            outcomes[client.search(query)["status"]] += 1
        return outcomes

    with ThreadPoolExecutor(clients) as pool:
        running, megabytes = pool.map(keep_asking, range(clients)), []
        for _ in range(6):
            time.sleep(seconds / 6)
            megabytes.append(round(process.memory_info().rss / 1e6))
        outcomes = sum(running, Counter[str]())
    rate = outcomes.total() / seconds
    print(f"{clients} clients for {seconds} s: {rate:.0f} searches/s, {outcomes['error']} errors")
    print(f"Resident MB after each sixth of that: {megabytes}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pictures", type=Path)
    parser.add_argument("queries", type=Path)
    parser.add_argument("--count", type=int, default=100, help="how many of the queries to use")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--clients", type=int, default=16)
    parser.add_argument("--seconds", type=int, default=60, help="of load; 0 leaves that out")
    given = parser.parse_args()
    queries = [
        file.path.read_bytes() for file in islice(find_pictures([given.queries]), given.count)
    ]

    with tempfile.TemporaryDirectory() as folder, Collection(folder) as collection:
        try:
            collection.ingest(given.pictures)
            print(f"{collection.status().images} images, {len(queries)} queries")
            with serving(collection.database.url) as (process, url):
                overhead(collection, url, queries, given.rounds)
                if given.seconds:
                    load(process, url, queries, given.clients, given.seconds)
                server.stop(Path(folder))
                server.ensure_running(Path(folder))
                same = Client(url).search(queries[0]) == collection.search(queries[0]).to_dict()
                print(f"After a database restart: {'the same answer' if same else 'FAILED'}")
        finally:
            server.stop(Path(folder))


if __name__ == "__main__":
    main()
