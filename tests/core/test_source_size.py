import random
import subprocess

from tiltyard.core.source_size import COUNT_COMMAND, lines_by_language


def test_blank_lines_tests_and_documents_are_left_out():
    left_out = ["README.md", "tests/a.py", "a/test_b.py", "a/b_test.go", "a.min.js", "docs/conf.py", "_test/a.php"]
    files = [(path, b"one\n") for path in (*left_out, "contest.py", "latest/a.c", "a.h")]
    assert lines_by_language([*files, ("b.py", b"\r\n one\r\n\t\ntwo")]) == {"python": 3, "c": 2}


def test_the_command_for_hosts_counts_as_python_does(tmp_path):
    chance = random.Random(1)
    folders, names = ["", "src/", "a b/", "test/", "-x/", "é/", "a/spec/"], ["a", "test_a", "a_test", "a.min", "-b"]
    pieces = [b"\n", b"\r\n", b" ", b"\t", b"\f", b"x", b"\xff", b"\0", b"\xa0"]
    files = {
        f"{folder}{name}.{suffix}": b"".join(chance.choices(pieces, k=chance.randrange(30)))
        for folder in folders
        for name in names
        for suffix in ("py", "c", "txt", "pyc")
    }
    for path, content in files.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_bytes(content)
    counted = int(subprocess.check_output(["sh", "-ec", COUNT_COMMAND], cwd=tmp_path))
    assert counted == sum(lines_by_language(files.items()).values()) > 50
