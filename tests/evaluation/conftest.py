import sys

import pytest

from softsensor.cli.main import main


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    """Runs the program in this process, which spares each test the imports. Returns what it printed."""

    def run(*arguments, refused=False):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", ["softsensor", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        printed = capsys.readouterr()
        assert ended.value.code == (2 if refused else 0), printed.err
        return printed.err if refused else printed.out

    return run
