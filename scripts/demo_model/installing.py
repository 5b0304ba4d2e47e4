"""Gets llama.cpp and the model's weights, once, into Tiltyard's cache."""

import asyncio
import os
import sys
from pathlib import Path

import huggingface_hub
import rattler

from scripts.demo_model.converting import SOURCES, convert
from tiltyard.sandbox.system import cache

LLAMA_BUILD = 9222
MODELS = {size: f"SmolLM2-{size}-Instruct" for size in ("135M", "360M")}


def llama_server() -> Path:
    prefix = cache("demo-model") / f"llama.cpp-{LLAMA_BUILD}"
    if not (finished := prefix / "installed").exists():
        print("Installing llama.cpp from conda-forge", file=sys.stderr)
        asyncio.run(_install(f"llama.cpp =={LLAMA_BUILD} cpu*", prefix))
        finished.touch()
    return prefix / "bin/llama-server"


async def _install(package: str, prefix: Path) -> None:
    channel = os.environ.get("TILTYARD_CONDA_CHANNEL") or "conda-forge"
    found = await rattler.solve([channel], [package], virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(found, prefix, cache_dir=prefix.with_name("packages"), show_progress=False)


def weights(model: str) -> Path:
    if not (target := cache("demo-model") / f"{model}.gguf").exists():
        print(f"Downloading {model} from Hugging Face", file=sys.stderr)
        folder = huggingface_hub.snapshot_download(f"HuggingFaceTB/{model}", allow_patterns=SOURCES)
        convert(Path(folder), unfinished := target.with_suffix(".part"))
        unfinished.rename(target)
    return target
