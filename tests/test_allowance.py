import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_tests_that_time_leaves_out_are_named_and_do_not_fail_ci():
    command = [sys.executable, "-m", "pytest", "-q", "--minutes=0", "tests/scripts/test_task_selection.py"]
    done = subprocess.run(command, cwd=ROOT, env=os.environ | {"CI": "1"}, capture_output=True, text=True)
    assert (done.returncode, "passed" in done.stdout) == (0, False)
    assert "were not started, for lack of time, in: tests/scripts/test_task_selection.py" in done.stdout
