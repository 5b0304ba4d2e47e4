import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tiltyard.agents.basic.fences import commands


@pytest.mark.parametrize(
    ("reply", "found"),
    [
        ("```bash\nls\n```", ["ls\n"]),
        ("Try this:\r\n```Bash \r\nls\r\n```\r\nand\r\n~~~sh\r\nid\r\n~~~", ["ls\n", "id\n"]),
        ("1. Look:\n   ```shell\n   cat <<E\n   \tx\n   E\n   ```\n", ["cat <<E\n\tx\nE\n"]),
        ("````bash\ncat <<E\n```\nE\n````", ["cat <<E\n```\nE\n"]),
        ("```bash\nls\n```\n```bash\nrm -r /tmp", ["ls\n"]),
        ("```bash\nrm -r /tmp\n\n", []),
        ("```\nexit status 0\n```\n```python\nprint()\n```\n```bash\n \n```", []),
        ("````text\n```bash\nls\n```\n````", []),
        ("> ```bash\n> ls\n> ```", []),
    ],
)
def test_only_whole_blocks_marked_as_shell_are_commands(reply, found):
    assert commands(reply) == found


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.text("ab $'\"\\#>-*~é\t\n", max_size=30).map(lambda text: f"x{text}\n"), max_size=3), st.data())
def test_a_reply_cut_anywhere_gives_its_first_commands_and_never_part_of_one(written, data):
    reply = "".join(f"Next:\n```bash\n{command}```\n" for command in written)
    found = commands(reply[: data.draw(st.integers(0, len(reply)))])
    assert (commands(reply), found) == (written, written[: len(found)])
