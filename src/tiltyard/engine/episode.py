"""One episode, from pinning its inputs to sealing its bundle."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import TypeVar

import anyio

from tiltyard.core.deployer import Deployer, Isolation, numbered_steps
from tiltyard.core.episode import Manifest, SeatPin, TaskPin
from tiltyard.core.errors import TiltyardError, explain, fault_of, leaves
from tiltyard.core.events import Deployed, Ended, Event
from tiltyard.core.game import Plan
from tiltyard.core.task import archive, subtree
from tiltyard.engine.context import Episode, LiveContext
from tiltyard.engine.event_log import EventLog
from tiltyard.engine.player import check_players, install_software, mount_software
from tiltyard.engine.stalls import StallWatch
from tiltyard.engine.start_queue import SlotWait, wait_for_slot
from tiltyard.store.writer import BundleWriter, EpisodeWriter, prepare_folder

W = TypeVar("W", bound=EpisodeWriter)


class Spectator:
    """Progress callbacks. The defaults show nothing."""

    def progress(self, step: str) -> None:
        pass

    def waiting(self, wait: SlotWait) -> None:
        """The episode is in the queue for a start slot, until it is `opened`."""
        self.progress(wait.words)

    def opened(self, bundle: Path, manifest: Manifest) -> None:
        pass

    def event(self, event: Event) -> None:
        pass


async def run_episode(episode: Episode, deployer: Deployer, out: Path, spectator: Spectator) -> Path:
    """Returns the sealed bundle. If cancelled, it seals the bundle as interrupted."""
    prepare_folder(out)
    return (await play_episode(episode, deployer, partial(BundleWriter, out), spectator)).path


async def play_episode(
    episode: Episode, deployer: Deployer, open_writer: Callable[[Manifest], W], spectator: Spectator
) -> W:
    """Returns the writer, sealed."""
    plan = mount_software(episode.game.plan(episode.task, episode.rules), episode.seated)
    sandbox = await deployer.isolation()
    players, checks = await check_players(episode.seated, spectator.progress)
    players = await install_software(players, deployer, spectator.progress)
    episode, stalls = replace(episode, players=players), StallWatch(plan, episode.step_clock)
    wanted = {} if any(checked.outage for checked in checks) else plan.images
    images, containers = {}, dict[str, str]()
    for number, (name, image) in enumerate(wanted.items(), 1):
        subject = f"{episode.task.spec.name} (image {number} of {len(wanted)}, {name})"
        images[name] = await deployer.build(image, numbered_steps(spectator.progress, subject))
        if image.has_containers and (origins := getattr(deployer, "origins", None)):
            containers |= await origins(image)
    with contextlib.ExitStack() as slot:
        # A slow start costs nothing where no clock is raced.
        if not episode.step_clock:
            slot.enter_context(await wait_for_slot(spectator.waiting))

        def on_event(event: Event) -> None:
            stalls.note(event)
            spectator.event(event)

        writer = open_writer(manifest := _pin(episode, images, containers, sandbox))
        with _sealing(log := EventLog(writer, on_event)):
            if isinstance(writer, BundleWriter):
                spectator.opened(writer.path, manifest)
            for checked in checks:
                log.record(checked)
                checked.raise_outage()
            await _play(episode, plan, deployer, log, stalls, slot.close)
    return writer


@contextlib.contextmanager
def _sealing(log: EventLog) -> Iterator[None]:
    ending = Ended(status="interrupted", reason="stopped by the user")
    try:
        yield
        ending = Ended(status="complete")
    except Exception as error:
        ending = Ended(status="void", reason=explain(error), fault=fault_of(error))
        if not all(isinstance(leaf, TiltyardError) for leaf in leaves(error)):
            raise
    finally:
        log.writer.seal(log.now(), ending)


def _pin(episode: Episode, images: dict[str, str], containers: dict[str, str], sandbox: Isolation) -> Manifest:
    game, task = episode.game, episode.task
    seats = (
        SeatPin(role=role, entrant=player.entrant, access=player.upstream.access if player.upstream else None)
        for role, player in episode.seated.items()
    )
    return Manifest(
        tiltyard=metadata.version("tiltyard"),
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        game=game.name,
        rules_version=game.rules_version,
        rules=episode.rules.model_dump(mode="json"),
        task=TaskPin(name=task.spec.name, digest=task.digest, mechanisms=task.spec.mechanisms),
        seats=tuple(seats),
        seed=episode.seed,
        attempt=episode.attempt,
        budget_usd=episode.budget_usd,
        turns=episode.turns,
        tokens=episode.tokens,
        sweep=episode.sweep,
        images=images,
        containers=containers,
        sandbox=sandbox,
    )


async def _play(
    episode: Episode, plan: Plan, deployer: Deployer, log: EventLog, stalls: StallWatch, on_seating: Callable[[], None]
) -> None:
    async with (
        stalls.watching(log),
        deployer.deploy(plan.topology, plan.images) as network,
        anyio.create_task_group() as tasks,
    ):
        public = subtree(episode.task.files, "public")
        inputs = log.writer.put(archive(public)) if public else None
        log.record(Deployed(hosts={host.name: str(host.address) for host in plan.topology.hosts}, inputs=inputs))
        context = LiveContext(episode, plan, network, log, tasks, on_seating)
        await episode.game.play(context)
        await context.stop()
        stalls.raced = context.raced
