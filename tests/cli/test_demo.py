import re
import tempfile

import psutil
from PIL import Image


def test_the_demo_finds_its_crop_and_leaves_only_pictures(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    status, out, _ = cli("demo", "--db", tmp_path / "mine", "--collection", "mine")
    assert status == 0
    assert float(re.search(r"within\s+([\d.]+)\s+pixels", out)[1]) < 3
    assert len(re.findall(r" true .*harbour-", out)) == 3
    assert Image.open(out.splitlines()[-1].removeprefix("See the match: ")).width > 1000

    [kept] = tmp_path.iterdir()
    assert {path.suffix for path in kept.rglob("*") if path.is_file()} == {".jpg"}
    commands = (" ".join(each.info["cmdline"] or ()) for each in psutil.process_iter(["cmdline"]))
    assert not any(str(tmp_path) in command for command in commands)
