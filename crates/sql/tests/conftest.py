"""The built command. TWINARROW_SQL names it, if it is not where `make test-sql` puts it."""

import os
import subprocess
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def program():
    return Path(os.environ.get("TWINARROW_SQL", "target/debug/twinarrow-sql")).resolve(strict=True)


@pytest.fixture
def sql(program, tmp_path):
    """Runs the command in the test's folder, requires the exit status, and returns the finished process."""

    def run(*arguments, status=0, stdin=""):
        process = subprocess.run(
            [program, *arguments], cwd=tmp_path, input=stdin, capture_output=True, text=True, check=False
        )
        assert process.returncode == status, process.stdout + process.stderr
        return process

    return run
