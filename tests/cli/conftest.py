import pytest

from strkern._cli import main


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Run a command line in an empty folder, and return its output and its standard error."""

    def run(line, status=0):
        assert main(line.split()) == status
        return capsys.readouterr()

    monkeypatch.chdir(tmp_path)
    return run
