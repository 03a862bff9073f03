from importlib.metadata import version

from retrieval.cli import run


def test_the_version_is_that_of_the_installed_package(capsys):
    assert run(["--version"]) == 0
    assert capsys.readouterr().out == f"retrieval {version('retrieval')}\n"
