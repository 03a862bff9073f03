import csv
import io
import json
import os
import subprocess
import sys

from retrieval.cli.output import Format, print_csv, print_json, print_paths, print_table

HOSTILE = os.fsdecode(b"\x1b[2Jcaf\xe9\n\xe2\x80\xae.jpg")


def test_a_table_is_aligned_and_inert(capsys):
    print_table(["name", "n", "path"], [["写真", 5, HOSTILE], ["a", 100, "b"]])
    assert capsys.readouterr().out.splitlines() == [
        "name    n  path",
        r"写真    5  \x1b[2Jcaf\xe9\n\u202e.jpg",
        "a     100  b",
    ]


def test_csv_holds_no_formula_but_keeps_numbers(capsys):
    print_csv([["=1+1", " @x", "-2+3", "-2", -2.5, 'a,"b"\nc', None, True]])
    assert list(csv.reader(io.StringIO(capsys.readouterr().out))) == [
        ["'=1+1", "' @x", "'-2+3", "-2", "-2.5", 'a,"b"\nc', "", "true"]
    ]


def test_json_gives_any_path_back(capsys):
    print_json({"path": HOSTILE})
    line = capsys.readouterr().out
    assert line.strip().isprintable() and json.loads(line) == {"path": HOSTILE}


def test_piped_paths_are_exact_and_one_a_line(capsysbinary):
    print_paths([os.fsdecode(b"caf\xe9"), "a\n/b"])
    print_paths(["a\n/b"], Format.PATHS0)
    assert capsysbinary.readouterr().out == b"caf\xe9\na\\n/b\na\n/b\0"


def test_a_closed_pipe_ends_the_command_quietly():
    endless = "from retrieval.cli.output import print_line\nwhile True: print_line('a')"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", endless], **pipes) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)
