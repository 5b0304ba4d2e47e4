"""Gets llama.cpp and the model's weights, once, into Tiltyard's cache."""

import asyncio
import fcntl
import os
import sys
from pathlib import Path

import huggingface_hub
import rattler

from scripts.demo_model.converting import SOURCES, convert
from tiltyard.sandbox.system import cache

LLAMA_BUILD = 9222
MODELS = {size: f"SmolLM2-{size}-Instruct" for size in ("135M", "360M")}


def install(model: str) -> tuple[Path, Path]:
    """The server's program and the model's file. A second caller waits for the first."""
    folder = cache("demo-model")
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        return _llama_server(folder), _weights(folder, model)


def _llama_server(folder: Path) -> Path:
    prefix = folder / f"llama.cpp-{LLAMA_BUILD}"
    if not (finished := prefix / "installed").exists():
        print("Installing llama.cpp from conda-forge", file=sys.stderr)
        asyncio.run(_from_conda_forge(f"llama.cpp =={LLAMA_BUILD} cpu*", prefix))
        finished.touch()
    return prefix / "bin/llama-server"


async def _from_conda_forge(package: str, prefix: Path) -> None:
    channel = os.environ.get("TILTYARD_CONDA_CHANNEL") or "conda-forge"
    found = await rattler.solve([channel], [package], virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(found, prefix, cache_dir=prefix.with_name("packages"), show_progress=False)


def _weights(folder: Path, model: str) -> Path:
    if not (target := folder / f"{model}.gguf").exists():
        print(f"Downloading {model} from Hugging Face", file=sys.stderr)
        published = huggingface_hub.snapshot_download(f"HuggingFaceTB/{model}", allow_patterns=SOURCES)
        convert(Path(published), unfinished := target.with_suffix(".part"))
        unfinished.rename(target)
    return target
