from typing import NamedTuple

import pytest

from graphtool.app import status_of


class Done(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def tool(tmp_path, monkeypatch, capsys):
    """Runs a command in this process, and in the test's own folder."""
    monkeypatch.chdir(tmp_path)
    return lambda line: Done(status_of(line.split()), *capsys.readouterr())
