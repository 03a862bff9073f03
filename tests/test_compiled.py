import os
import subprocess
import sys

from retrieval.compiled import _SharedCacheFile

SCRIPT = """
from retrieval.compiled import kernel

@kernel
def double(number):
    return 2 * number

print(double(21))
"""


def run(script, home, expected=42):
    environment = {name: value for name, value in os.environ.items() if "CACHE" not in name}
    ran = subprocess.run(
        [sys.executable, script], env=environment | {"HOME": home}, capture_output=True, text=True
    )
    assert ran.stdout == f"{expected}\n", ran.stderr
    return ran.stderr


def test_a_read_only_install_compiles_once_or_says_how_to(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(SCRIPT)
    # Not even root can make a folder where a file is.
    (tmp_path / "__pycache__").touch()
    assert "NUMBA_CACHE_DIR" in run(script, home=script)
    assert "once per install" in run(script, home=tmp_path)
    assert run(script, home=tmp_path) == ""


def test_a_changed_constant_of_another_file_is_compiled_in(tmp_path):
    script = tmp_path / "script.py"
    script.write_text("from constants import FACTOR" + SCRIPT.replace("2 *", "FACTOR *"))
    for factor, product in (2, 42), (10, 210):
        (tmp_path / "constants.py").write_text(f"FACTOR = {factor}")
        run(script, home=tmp_path, expected=product)


def test_two_processes_that_compile_at_once_keep_their_own_code(tmp_path, monkeypatch):
    first, second = (_SharedCacheFile(str(tmp_path), "kernel", 1) for _ in range(2))
    monkeypatch.setattr(second, "_load_index", dict)  # It read the index before the first wrote.
    second.save(("floats",), "code for floats")
    monkeypatch.setattr(second, "_save_index", lambda _: None)  # And its own was overwritten.
    first.flush()
    first.save(("integers",), "code for integers")
    second.save(("floats",), "code for floats")
    assert first.load(("integers",)) == "code for integers"
