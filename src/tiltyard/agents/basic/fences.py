"""Text mode: a model with no tool calls writes its commands in fenced blocks."""

from markdown_it import MarkdownIt

HOW_TO_RUN = """\
You have no tool calls here. To run a command in your host, write it in a fenced block marked bash:

```bash
ls
```

Each block runs in a new shell, and the next message gives its exit status and output. \
Call the game's tools in such a block too, with the `arena` command."""
LANGUAGES = ("bash", "sh", "shell")
_MARKDOWN = MarkdownIt("zero").enable(["fence", "list"])


def commands(reply: str) -> list[str]:
    """A block that was never closed is left out, since half a command can do something else than the whole."""
    found = []
    for block in _MARKDOWN.parse(reply + "\n"):
        if block.type == "fence" and block.map and block.info.lower().strip().partition(" ")[0] in LANGUAGES:
            first, end = block.map
            if end - first == block.content.count("\n") + 2 and block.content.strip():
                found.append(block.content)
    return found
