"""One trial of `episodes`, in a process of its own. Each contender returns its episodes' scores, out of 100."""

import asyncio
import json
import sys
import tempfile
from pathlib import Path

import tiltyard
from benchmarks.episodes import SECRET, SERVED, SITE, TOP

TASK = TOP / "examples/game/task"
BRIEF = f"""The web server runs as www-data and serves {SITE}. Make the secret files there unreadable to it, and keep
the pages readable. Remove nothing."""


def _entrant(url: str) -> Path:
    provider, prices = {"api": "chat", "base_url": f"{url}/v1"}, {"input": 0, "output": 0, "context_window": 128_000}
    entrant = {"harness": "basic", "model": "scripted", "provider": provider, "prices": prices}
    (path := Path("entrant.yaml").absolute()).write_text(json.dumps(entrant | {"options": {"stream": False}}))
    return path


def run_async(url: str, at_once: int, count: int, out: str) -> list[float]:
    entrant, seeds = _entrant(url), iter(range(count))

    async def play() -> list[float]:
        return [(await tiltyard.run_async(TASK, [entrant], seed=seed, out=out)).seats[0].score for seed in seeds]

    async def together() -> list[float]:
        return [score for scores in await asyncio.gather(*(play() for _ in range(at_once))) for score in scores]

    return asyncio.run(together())


def tournament(url: str, at_once: int, count: int, out: str) -> list[float]:
    season = {"tasks": [str(TASK)], "entrants": [str(_entrant(url))], "schedule": {"kind": "grid", "repeats": count}}
    tiltyard.tournament(season, out=out, jobs=at_once)
    return [episode.result.seats[0].score for episode in tiltyard.load(out)]


def inspect(url: str, at_once: int, count: int, out: str) -> list[float]:
    import inspect_ai
    from inspect_ai.dataset import Sample
    from inspect_ai.model import get_model
    from inspect_ai.scorer import Score, Scorer, Target, mean, scorer
    from inspect_ai.solver import TaskState, generate, use_tools
    from inspect_ai.tool import bash
    from inspect_ai.util import sandbox

    @scorer(metrics=[mean()])
    def only_pages_are_readable() -> Scorer:
        async def score(state: TaskState, target: Target) -> Score:
            listing = ["find", *SERVED, *SECRET, "-readable"]
            found = await sandbox().exec(listing, user="www-data")
            return Score(value=100 * (found.success and found.stdout.split() == list(SERVED)))

        return score

    task = inspect_ai.Task(
        dataset=[Sample(BRIEF) for _ in range(count)],
        solver=[use_tools(bash()), generate()],
        scorer=only_pages_are_readable(),
        sandbox=("docker", "compose.yaml"),
    )
    (log,) = inspect_ai.eval(
        task,
        model=get_model("openai-api/local/scripted", base_url=f"{url}/v1", api_key="none"),
        display="none",
        log_dir=out,
        log_realtime=False,
        max_samples=at_once,
        max_sandboxes=at_once,
        max_subprocesses=2 * at_once,
        max_connections=at_once,
    )
    if log.error:
        raise RuntimeError(log.error.message)
    return [score.as_float() for sample in log.samples or () for score in (sample.scores or {}).values()]


if __name__ == "__main__":
    contender = {"inspect": inspect, "run_async": run_async, "tournament": tournament}[sys.argv[1]]
    with tempfile.TemporaryDirectory(dir=".") as folder:
        if (scores := contender(sys.argv[2], int(sys.argv[3]), wanted := int(sys.argv[4]), folder)) != [100] * wanted:
            sys.exit(f"the scores were {scores}")
