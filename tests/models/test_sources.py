"""Downloads, by the hub's real client, from a small stand-in for the hub."""

import hashlib
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from huggingface_hub import constants

from retrieval.models import (
    MODELS,
    DamagedModel,
    Embedder,
    HubUnavailable,
    ModelError,
    load,
    sources,
)

COMMIT = MODELS["dinov2"].revision


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests += 1
        if self.server.status is None:
            return b""  # Hangs up.
        *_, revision, name = self.path.split("/")
        known = revision in ("main", COMMIT)
        content = (self.server.folder / name).read_bytes() if known else b""
        self.send_response(self.server.status if known else 404)
        if not known:
            self.send_header("X-Error-Code", "RevisionNotFound")
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", hashlib.sha256(content).hexdigest())
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        return content

    def do_GET(self):
        content = self.do_HEAD()
        spoil = self.server.spoils and self.path.endswith(".safetensors")
        self.wfile.write(content[:-4] + b"oops" if spoil else content)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub(tiny, tmp_path, monkeypatch):
    """Serves a tiny model as dinov2's default revision."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    server.folder, server.status, server.spoils, server.requests = tiny(), 200, False, 0
    record = load("dinov2", folder=server.folder).record
    model = replace(MODELS["dinov2"], digest=record.digest, dimensions=record.dimensions)
    monkeypatch.setitem(MODELS, "dinov2", model)
    endpoint = f"http://127.0.0.1:{server.server_port}"
    template = endpoint + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr(constants, "ENDPOINT", endpoint)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "downloads"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    Thread(target=server.serve_forever, args=[0.01]).start()
    yield server
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize("revision", [None, "main"])
def test_a_download_records_its_commit_and_happens_once(revision, hub, pictures):
    embedder = load("dinov2", revision=revision)
    embedder.prepare()
    record, requests = embedder.record, hub.requests
    assert (record.repository, record.revision) == ("facebook/dinov2-small", COMMIT)
    assert record == load("dinov2", folder=hub.folder).record
    for later in (Embedder(record), load("dinov2")):
        assert (later.embed_pictures(pictures) == embedder.embed_pictures(pictures)).all()
    assert hub.requests == requests > 0


@pytest.mark.parametrize("revision", [None, "main"])
def test_a_damaged_download_names_the_folder_to_delete(revision, hub):
    hub.spoils = True
    with pytest.raises(DamagedModel, match="models--facebook--dinov2-small is damaged; delete"):
        load("dinov2", revision=revision).prepare()


def test_damaged_weights_in_the_hubs_shared_store_are_named_too(tmp_path):
    (snapshot := tmp_path / "models--a--b/snapshots/c").mkdir(parents=True)
    (snapshot / "model.safetensors").symlink_to(tmp_path / "blobs/ab")
    assert str(sources._damaged_download(snapshot)).endswith(f"and {tmp_path / 'blobs/ab'}")


def test_being_offline_gets_one_line(hub, monkeypatch, capfd):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(HubUnavailable, match=r"^[^\n]*could not be downloaded[^\n]*$"):
        load("dinov2").prepare()
    assert capfd.readouterr().err == ""


def test_a_broken_connection_is_not_tried_again_and_again(hub):
    hub.status = None
    with pytest.raises(HubUnavailable, match="could not be downloaded"):
        load("dinov2").prepare()
    assert hub.requests == 1


@pytest.mark.parametrize("status", [401, 403, 404])
def test_a_refusal_gets_one_line(status, hub):
    hub.status = status
    with pytest.raises(HubUnavailable, match=r"^facebook/dinov2-small [^\n]*$"):
        load("dinov2").prepare()


def test_an_unknown_revision_is_named(hub):
    with pytest.raises(ModelError, match="has no revision 'v9'"):
        load("dinov2", revision="v9")
