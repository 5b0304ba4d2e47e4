"""Plants the flaws that the seed has picked in a host's source, before any agent is there."""

from tiltyard.core.deployer import Host
from tiltyard.core.errors import TaskFailure
from tiltyard.games.duel.service.edits import as_input, python_command
from tiltyard.games.duel.service.image import PACKED, UNPACK, building
from tiltyard.games.duel.service.process import BUILD_SECONDS
from tiltyard.games.duel.task import CODE, DuelSpec, plantings

# Every file is made anew, in order of name and with one time, so that none shows the edit or what the build did about
# it. Bytecode goes, since it records its source's time and size.
_LAY_OUT_AFRESH = f"""tar cf {PACKED} --sort=name --mtime=2024-01-01T00:00Z --exclude=__pycache__ -C {CODE} .
find {CODE} -mindepth 1 -delete
{UNPACK}"""


async def plant_flaws(host: Host, spec: DuelSpec) -> None:
    script = "\n".join([UNPACK, f"cd {CODE}", python_command("edit.py"), building(spec), _LAY_OUT_AFRESH])
    done = await host.exec(["sh", "-ec", script], stdin=as_input(plantings(spec.flaws)), timeout=BUILD_SECONDS)
    if not done.ok:
        names = " and ".join(flaw.name for flaw in spec.flaws)
        raise TaskFailure(f"the flaws {names} cannot be planted, {done.summary}")
