"""Runs every benchmark, or those named. A benchmark is a module here with a `main`, and its docstring is its method."""

import importlib
import os
import pkgutil
import sys
from pathlib import Path

from tiltyard.core.errors import unknown

modules = {
    found.name: module
    for found in pkgutil.iter_modules([str(Path(__file__).parent)])
    if found.name != "__main__" and hasattr(module := importlib.import_module(f"benchmarks.{found.name}"), "main")
}
for name in set(sys.argv[1:]) - set(modules):
    sys.exit(unknown("benchmark", name, modules))
print(f"{len(os.sched_getaffinity(0))} cores, Linux {os.uname().release}, load {os.getloadavg()[0]:.1f}")
for name in sys.argv[1:] or modules:
    print(f"\n== {name} ==\n{modules[name].__doc__}", flush=True)
    modules[name].main()
