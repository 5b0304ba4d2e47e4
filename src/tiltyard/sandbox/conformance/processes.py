"""Running programs in hosts."""

import contextlib

from tiltyard.core.deployer import OUTPUT_LIMIT, Completed, Deployer, Host
from tiltyard.sandbox.conformance.shared_network import deployed, eventually, expect, one_host, refused, same, sh


async def _sleepers(host: Host) -> list[int]:
    return [process.pid for process in await host.processes() if process.command == "sleep 600"]


async def _none_asleep(host: Host) -> bool:
    return not await _sleepers(host)


async def check_exec_returns_status_and_both_outputs(deployer: Deployer) -> None:
    async with one_host(deployer) as host:
        done = await host.exec(["sh", "-c", "echo out >/dev/stdout; echo err >/dev/stderr; exit 7"], user=1000)
        same(done, Completed(7, b"out\n", b"err\n"))
        await refused(host.exec(["no-such-program"]), "a missing program was not an error")


async def check_exec_passes_input_arguments_and_settings_unchanged(deployer: Deployer) -> None:
    content, awkward = bytes(range(256)) * 2000, "$(id) 'é\" \n*"
    async with one_host(deployer) as host:
        same((await host.exec(["cat"], stdin=content)).stdout, content)
        script = 'printf "%s|" "$1" "$WORD" "$PWD" "$(id -u)"'
        done = await host.exec(["sh", "-c", script, "sh", awkward], user=1234, cwd="/tmp", env={"WORD": awkward})
        same(done.stdout.decode(), f"{awkward}|{awkward}|/tmp|1234|")


async def check_exec_ends_a_program_at_its_time_out(deployer: Deployer) -> None:
    async with one_host(deployer) as host:
        same((await host.exec(["sh", "-c", "sleep 600 & sleep 600"], timeout=2)).status, None)
        await eventually(lambda: _none_asleep(host), "the program outlived its time-out")


async def check_exec_bounds_output_and_does_not_wait_for_background_children(deployer: Deployer) -> None:
    async with one_host(deployer) as host:
        done = await host.exec(["sh", "-c", f"sleep 600 & head -c {3 * OUTPUT_LIMIT} /dev/zero"])
        same((done.status, len(done.stdout)), (0, OUTPUT_LIMIT))


async def check_spawn_streams_and_can_be_killed(deployer: Deployer) -> None:
    async with one_host(deployer) as host, contextlib.aclosing(await host.spawn(["cat"])) as process:
        for word in (b"one", b"two"):
            await process.stdin.send(word)
            same(await process.stdout.receive(), word)
        await process.kill()
        same(await process.wait(), -9)


async def check_processes_are_listed_and_ended_from_outside(deployer: Deployer) -> None:
    async with deployed(deployer, "ab") as network:
        host = network.hosts["a"]
        pid = int(await sh(host, "sleep 600 & echo $!", user=1000))
        await sh(host, "rm /usr/bin/ps /usr/bin/kill /bin/sh")
        await eventually(lambda: _sleepers(host), "the process is not listed")
        same([(p.pid, p.user) for p in await host.processes() if p.command == "sleep 600"], [(pid, 1000)])
        expect(await _none_asleep(network.hosts["b"]), "one host's process is listed in another")
        await host.kill([pid])
        await eventually(lambda: _none_asleep(host), "the process was not ended")


async def check_a_process_that_gave_up_chroot_is_listed_as_confined(deployer: Deployer) -> None:
    async with one_host(deployer) as host:
        pid = int(await sh(host, "setpriv --bounding-set -sys_chroot sleep 600 & echo $!"))
        await eventually(lambda: _sleepers(host), "the process is not listed")
        same([process.pid for process in await host.processes() if process.confined], [pid])


async def check_stop_ends_everything_and_restore_starts_afresh(deployer: Deployer) -> None:
    async with one_host(deployer) as host:
        await sh(host, "echo kept >/note; rm /usr/bin/jq; setsid nohup sleep 600 >/dev/null &")
        await host.stop()
        same(await host.processes(), [])
        same(await host.read("/note"), b"kept\n")
        await refused(host.exec(["true"]), "a stopped host ran a program")
        await host.restore()
        await sh(host, "test ! -e /note; test -e /usr/bin/jq")
