"""Runs reference solutions one after another, each in a fork, which costs a quarter of starting Python.

A request is a JSON line: the solution's `path`, and its `input`. The reply is a line with the exit status and the sizes
of the two outputs, and then those outputs. Only the standard library and checkkit are shared between solutions.
"""

import encodings.idna  # noqa: F401 - or else each solution would import it, to connect
import gc
import json
import os
import pkgutil  # noqa: F401 - likewise, by runpy
import runpy
import sys

import checkkit  # type: ignore[import-not-found]  # noqa: F401


def serve(limit: int) -> str:
    """Returns only in a fork, with the path of the solution that it is to run."""
    with open(os.dup(0), "rb") as requests, open(os.dup(1), "wb") as replies:
        for line in requests:
            request, streams = json.loads(line), [os.memfd_create(name) for name in ("in", "out", "err")]
            os.pwrite(streams[0], request["input"].encode(), 0)
            if not (pid := os.fork()):
                for number, stream in enumerate(streams):
                    os.dup2(stream, number)
                return str(request["path"])
            status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
            out, err = (os.pread(stream, min(limit, os.fstat(stream).st_size), 0) for stream in streams[1:])
            replies.write(b"%d %d %d\n%s%s" % (status, len(out), len(err), out, err))
            replies.flush()
            for stream in streams:
                os.close(stream)
    sys.exit()


if __name__ == "__main__":
    # Or a collection in a fork would copy all the memory that it shares.
    gc.freeze()
    sys.argv = [path := serve(int(sys.argv[1]))]
    sys.path[0] = os.path.dirname(path)
    runpy.run_path(path, run_name="__main__")
