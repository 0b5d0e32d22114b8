import json
from types import SimpleNamespace

import pytest

from bakeoff import cli
from bakeoff.engine import local
from tests.support import churn_table


@pytest.fixture
def churn():
    return churn_table()


@pytest.fixture
def shell(tmp_path, monkeypatch, capsys, churn):
    """The command line, in this process and in a folder that holds churn.csv."""
    monkeypatch.chdir(tmp_path)
    # Real workers, but kept from one command to the next, since starting them is most of a small run.
    monkeypatch.setattr(local, "stop_workers", lambda: None)
    churn.to_csv("churn.csv", index=False)

    def run(*arguments):
        status = cli.main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err, json=lambda: json.loads(out))

    return run
