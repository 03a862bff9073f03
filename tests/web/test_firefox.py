"""The main flows in Firefox, where it is installed.

Playwright drives only its own build of Firefox, so these speak Marionette, which every build has.
"""

import json
import shutil
import socket
import subprocess
import time

import pytest

_PATIENCE = 60  # seconds
_ENTER, _ESCAPE, _RIGHT = "\ue007", "\ue00c", "\ue014"
_PREFERENCES = {
    "marionette.port": 0,
    "network.dns.disabled": True,  # It has no business with any host but the test's server.
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
}


class Firefox:
    def __init__(self, connection):
        self._stream = connection.makefile("rwb")
        self._receive()
        self.send("NewSession", timeouts={"implicit": 1000 * _PATIENCE})

    def send(self, command, **fields):
        message = json.dumps([0, 1, f"WebDriver:{command}", fields]).encode()
        self._stream.write(b"%d:%b" % (len(message), message))
        self._stream.flush()
        *_, error, result = self._receive()
        assert not error, error["message"]
        return result

    def _receive(self):
        length = b""
        while (digit := self._stream.read(1)).isdigit():
            length += digit
        return json.loads(self._stream.read(int(length)))

    def find(self, selector):
        """An element by CSS or XPath. It waits for one."""
        using = "xpath" if selector.startswith("//") else "css selector"
        [id] = self.send("FindElement", using=using, value=selector)["value"].values()
        return id

    def click(self, selector):
        self.send("ElementClick", id=self.find(selector))

    def type(self, selector, text):
        self.send("ElementSendKeys", id=self.find(selector), text=text)

    def drag(self, selector, start, end):
        """Between two offsets from an element's centre."""
        origin = {"element-6066-11e4-a52e-4f735466cecf": self.find(selector)}
        moves = [{"type": "pointerMove", "origin": origin, "x": x, "y": y} for x, y in (start, end)]
        down, up = ({"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp"))
        steps = [moves[0], down, moves[1], up]
        self.send("PerformActions", actions=[{"type": "pointer", "id": "mouse", "actions": steps}])


@pytest.fixture
def firefox(tmp_path):
    if not (path := shutil.which("firefox") or shutil.which("firefox-esr")):
        pytest.skip("the web page is not tested in Firefox, which is not installed")
    lines = (f"user_pref({json.dumps(list(each))[1:-1]});\n" for each in _PREFERENCES.items())
    (tmp_path / "user.js").write_text("".join(lines))
    command = [path, "--headless", "--marionette", "--no-remote", "--profile", tmp_path]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            port, deadline = tmp_path / "MarionetteActivePort", time.monotonic() + _PATIENCE
            while not (port.exists() and port.read_text()):
                assert process.poll() is None and time.monotonic() < deadline, "it did not start"
                time.sleep(0.1)
            with socket.create_connection(
                ("127.0.0.1", int(port.read_text())), 2 * _PATIENCE
            ) as link:
                yield Firefox(link)
        finally:
            process.terminate()


def test_finding_searching_comparing_and_dismissing(firefox, api, album, album_collection):
    token = api.headers["Authorization"].split()[1]
    firefox.send("Navigate", url=f"{api.base_url}?token={token}")
    firefox.find("a.card image")
    firefox.type("#find-text", "POSTCARD" + _ENTER)
    firefox.find("//h1[starts-with(., '1 picture named')]")

    firefox.type("#file", str(album.query))
    firefox.find("button.card .outline")
    firefox.send("Refresh")
    firefox.find("#query image")
    firefox.drag("#query .picture", (-150, -100), (150, 100))
    firefox.find("#whole:not([hidden])")
    firefox.click("button.card")
    firefox.find("#viewer .triangle")
    firefox.click("//label[contains(., 'Overlay')]")
    firefox.find(".aligned .upper img[style*=matrix]")
    firefox.type("#close", _RIGHT)
    firefox.find("#previous[aria-disabled=false]")
    firefox.type("#close", _ESCAPE)
    firefox.find("#viewer:not([open])")

    firefox.send("Navigate", url=f"{api.base_url}?view=duplicates&where=scene=balloons")
    firefox.click("//button[. = 'Compare']")
    firefox.find("#viewer .triangle")
    for action, dismissed in ("Restore", 1), ("Dismiss", 0):
        firefox.type("#close", "d")
        firefox.find(f"//button[@id='decide' and . = '{action}']")
        assert len(album_collection.duplicates(dismissed=True)) == dismissed
