import io

from PIL import Image


def test_a_report_tells_names_apart_escapes_controls_and_owns_up_to_missing_pictures(
    collection, tmp_path
):
    Image.new("L", (32, 32)).save(file := io.BytesIO(), "PNG")
    others = [f"set/{number}.png" for number in range(47)]
    for name in "set/train/0001.png", "set/test/0001.png", "set/a\x1b\u202eb.png", *others:
        collection.add(name, file.getvalue())
    collection.report_duplicates(collection.duplicates(), tmp_path / "report.html")
    report = (tmp_path / "report.html").read_text()
    assert ">train/0001.png</b>" in report and ">test/0001.png</b>" in report
    assert r">a\x1b\u202eb.png</b>" in report and not {"\x1b", "\u202e"} & set(report)
    assert "the first 48 of these 50" in report
