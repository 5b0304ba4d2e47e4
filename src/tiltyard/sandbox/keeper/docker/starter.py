"""Runs in a host under `docker exec`, takes a command and its pipes from the keeper, and becomes that command.

The engine's own streams would merge the ends of the outputs and hold them open after an exit, and its record of the
command would show the environment, which holds the seat's token.
"""

# Only modules that are built into the interpreter, which comes without its library.
import _signal  # type: ignore[import-not-found]
import _socket
import marshal
import posix
import sys


def become(argv: list[bytes], cwd: bytes, env: dict[bytes, bytes]) -> str:
    """Returns only on failure, with the cause."""
    try:
        posix.chdir(cwd)
    except OSError as error:
        return f"cannot work in {cwd.decode()}: {error.strerror}"
    cause = "not found in PATH"
    for path in argv[:1] if b"/" in argv[0] else [each + b"/" + argv[0] for each in env[b"PATH"].split(b":")]:
        try:
            posix.execve(path, argv, env)
        except ValueError as error:
            cause = str(error)
        except OSError as error:
            if b"/" in argv[0] or not isinstance(error, FileNotFoundError | NotADirectoryError):
                cause = str(error.strerror)
    return f"cannot run {argv[0].decode()}: {cause}"


def main() -> None:
    connection = _socket.socket(_socket.AF_UNIX)
    connection.connect(sys.argv[1])
    request, passed, _, _ = connection.recvmsg(1, _socket.CMSG_LEN(12), _socket.MSG_CMSG_CLOEXEC)
    while chunk := connection.recv(1 << 16):
        request += chunk
    for number, descriptor in enumerate(memoryview(passed[0][2]).cast("i")):
        posix.dup2(descriptor, number)
    for ignored in (_signal.SIGPIPE, _signal.SIGXFSZ):
        _signal.signal(ignored, _signal.SIG_DFL)
    posix.umask(0o022)
    argv, cwd, env = marshal.loads(request)
    connection.sendall(become(argv, cwd, {b"HOME": posix.environ.get(b"HOME", b"/")} | env).encode())
    posix._exit(127)


if __name__ == "__main__":
    main()
