"""Runs every benchmark, or those named. A benchmark is a module here with a `main`, and its docstring is its method."""

import importlib
import os
import sys
from pathlib import Path

from tiltyard.core.errors import unknown

# Found without importing them, which would add seconds, and much memory, to the one that is run.
modules = [file.stem for file in sorted(Path(__file__).parent.glob("*.py")) if "\ndef main(" in file.read_text()]
for name in set(sys.argv[1:]) - set(modules):
    sys.exit(unknown("benchmark", name, modules))
print(f"{len(os.sched_getaffinity(0))} cores, Linux {os.uname().release}, load {os.getloadavg()[0]:.1f}")
for name in sys.argv[1:] or modules:
    module = importlib.import_module(f"benchmarks.{name}")
    print(f"\n== {name} ==\n{module.__doc__}", flush=True)
    module.main()
