"""What a source file does with its language's own library, whatever names it gives to the parts.

Each language lists one *use* for each place in the file, under the library's own name for the part:

    os.walk        it is read or called
    os.walk =      it is replaced or removed
    os.*           some part of it is reached, in a way that cannot be followed
    "text"         a string, joined up if it was written in pieces

An alias is followed only within its file, and without regard to the order in which the code runs.
"""

from tiltyard.games.patch.grading.aliases import javascript, python


def uses(path: str, source: bytes) -> list[str]:
    if path.endswith(".py"):
        return python.uses(source)
    return javascript.uses(source) if path.endswith((".js", ".cjs", ".mjs")) else []
