"""A fresh interpreter, for what depends on the environment or happens at start-up."""

import os
import subprocess
import sys
from pathlib import Path

REPOSITORY = Path(__file__).parents[2]


def python(*arguments, status=0, **environment):
    """Runs Python in the repository's root, requires the exit status, and returns the finished process."""
    process = subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=REPOSITORY,
        env=os.environ | environment,
        capture_output=True,
        text=True,
        check=False,
    )
    assert process.returncode == status, process.stdout + process.stderr
    return process
