from pathlib import Path

import pytest
from command_project import FILES


@pytest.fixture
def branch(git):
    """Commits the project to main, and then a harmless rewording and some edits to the branch `edit`."""

    def commit(files, subject):
        for name, text in files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            if text is None:
                Path(name).unlink()
            else:
                Path(name).write_text(Path(name).read_text().replace(*text) if isinstance(text, tuple) else text)
        git("add", "-A")
        git("commit", "-q", "--allow-empty", "-m", subject)

    def make(edits=(), base=(), reword=True):
        """An edit is a file's new text, a pair of its old and new words, or None to remove it."""
        commit(FILES, "Start")
        commit(dict(base), "Set up")
        git("checkout", "-qb", "edit")
        commit({"prompt.md": ("by the sea", "by the river")} if reword else {}, "Reword")
        commit(dict(edits), "Edit")

    return make
