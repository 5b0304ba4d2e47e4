"""Which tasks CI proves, in real git repositories."""

import os
import shutil
import subprocess

import pytest

from scripts.task_selection import GitError, select

GAMES = {"duel": ["d1", "d2", "d3", "d4"], "patch": ["p1", "p2", "p3"]}
EVERY = {name for names in GAMES.values() for name in names}


def git(root, *arguments, hour=0):
    stamp = f"{1_700_000_000 + hour * 3600} +0000"
    env = {"PATH": os.environ["PATH"], "GIT_AUTHOR_DATE": stamp, "GIT_COMMITTER_DATE": stamp}
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    subprocess.run(["git", *identity, *arguments], cwd=root, env=env, check=True, capture_output=True)


def write(root, path, text="edited"):
    (root / path).parent.mkdir(parents=True, exist_ok=True)
    (root / path).write_text(f"{path}: {text}")


def commit(root, hour, *edited):
    for path in edited:
        write(root, path)
    git(root, "add", "-A")
    git(root, "commit", "--allow-empty", "-m", "Work", hour=hour)


def chosen(root, base=""):
    return select(root, {file.parent.name: file.parent for file in root.glob("tasks/*/*/task.yaml")}, base)


@pytest.fixture
def repo(tmp_path):
    root = tmp_path / "repo"
    for game, names in GAMES.items():
        write(root, f"src/tiltyard/games/{game}/game.py", game)
        for name in names:
            write(root, f"tasks/{game}/{name}/task.yaml", name)
    git(root, "init")
    commit(root, 0)
    return root


def test_every_recent_commit_counts_and_older_ones_do_not(repo):
    commit(repo, 10, "tasks/duel/d1/task.yaml")
    commit(repo, 20, "tasks/duel/d2/public/app.py")
    commit(repo, 23, "tasks/patch/new/task.yaml", "src/tiltyard/engine/episode.py")
    found = chosen(repo)
    assert (found.changed, found.due) == (["d2", "new"], [])
    assert chosen(repo, "HEAD~3").changed == ["d1", "d2", "new"]


def test_a_changed_game_makes_each_of_its_tasks_due_once(repo):
    commit(repo, 10, "src/tiltyard/games/duel/game.py", "tasks/duel/d1/task.yaml")
    found = chosen(repo)
    assert (found.changed, sorted([found.sample[0], *found.due])) == (["d1"], ["d2", "d3", "d4"])


def test_a_changed_shared_folder_makes_its_game_s_tasks_due(repo):
    commit(repo, 10, "tasks/patch/common/shared.yaml")
    found = chosen(repo)
    assert (found.changed, sorted([found.sample[1], *found.due])) == ([], ["p1", "p2", "p3"])


def test_a_game_whose_tasks_have_all_changed_is_still_in_the_sample(repo):
    commit(repo, 10, *(f"tasks/patch/{name}/task.yaml" for name in GAMES["patch"]))
    assert [name[0] for name in chosen(repo).sample] == ["d", "p"]


def test_a_moved_folder_is_no_change_but_a_moved_file_or_a_new_mode_is(repo):
    commit(repo, 1, "tasks/duel/d2/notes")
    git(repo, "mv", "tasks/duel/d1", "tasks/patch/moved")
    git(repo, "mv", "tasks/duel/d2/notes", "tasks/duel/d3/notes")
    (repo / "tasks/patch/p1/task.yaml").chmod(0o755)
    commit(repo, 10)
    assert chosen(repo).changed == ["d2", "d3", "p1"]


def test_work_that_is_not_committed_counts(repo):
    for path in ("tasks/duel/d1/task.yaml", "tasks/duel/d2/new", "src/tiltyard/games/patch/new.py"):
        write(repo, path)
    found = chosen(repo, "HEAD")
    assert (found.changed, sorted([found.sample[1], *found.due])) == (["d1", "d2"], GAMES["patch"])


def test_the_sample_has_one_task_of_each_game_and_turns_with_the_commit_as_the_order_does(repo):
    seen = []
    for hour in range(1, 13):
        commit(repo, hour, "src/tiltyard/games/duel/game.py")
        seen.append(chosen(repo, f"HEAD~{hour}"))
    assert chosen(repo, "HEAD~12") == seen[-1]
    assert {tuple(name[0] for name in found.sample) for found in seen} == {("d", "p")}
    assert len({name for found in seen for name in found.sample}) > 4
    assert len({found.due[0] for found in seen}) > 1


def test_a_clone_uses_its_upstream_only_when_it_is_ahead(repo, tmp_path):
    commit(repo, 10, "tasks/duel/d1/task.yaml")
    git(tmp_path, "clone", repo, clone := tmp_path / "clone")
    assert chosen(clone).changed == ["d1"]
    commit(clone, 11, "tasks/duel/d2/task.yaml")
    commit(clone, 50, "tasks/duel/d3/task.yaml")
    assert chosen(clone).changed == ["d2", "d3"]


@pytest.mark.parametrize("lack", ["history", "repository", "git"])
def test_with_nothing_to_compare_with_every_task_is_due(repo, lack, monkeypatch):
    commit(repo, 10)
    git(repo, "clone", "--depth=1", repo.as_uri(), clone := repo / "inner")
    if lack == "repository":
        shutil.rmtree(clone / ".git")
    if lack == "git":
        monkeypatch.setenv("PATH", "")
    found = chosen(clone)
    assert (len(found.sample), {*found.sample, *found.due}) == (2, EVERY)
    assert "nothing to compare with" in found.basis


def test_a_base_that_is_no_commit_is_refused(repo):
    with pytest.raises(GitError, match="BASE=mian"):
        chosen(repo, "mian")


def test_a_heavy_task_is_in_the_sample_only_if_its_game_has_no_other(repo):
    tasks = {folder.name: folder for folder in repo.glob("tasks/*/*")}
    found = select(repo, tasks, heavy=EVERY - {"p2"})
    assert (found.sample[0][0], found.sample[1:], {*found.sample, *found.due}) == ("d", ["p2"], EVERY)
