"""Run the manual's examples, and rewrite the outputs that it shows. Give the names of pages to rewrite only those.

Each line of an `sh` block is run, and must exit 0 or as its `# exits N` says. A `text` block that comes next is all
that the last command printed. If that block ends in a line of `...`, it is the first so many lines.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path
from tempfile import TemporaryDirectory

DOCS = Path(__file__).parent
EXAMPLE = re.compile(r"^(?P<block>```sh\n(?P<script>.*?)^```\n)(?:\n```text\n(?P<output>.*?)^```\n)?", re.M | re.S)
RANDOM_FOLDER = re.compile(r"\.bisect/[0-9a-f]{6}\b")
MORE = "...\n"


class Shell:
    """Runs lines in a new repository that holds the project's examples, with none of the developer's settings."""

    def __init__(self, scratch: Path) -> None:
        self.folder = scratch / "clone"  # The tutorial makes a folder beside it.
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(("INSPECT_", "GIT_"))}
        self.env |= {"PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"], "COLUMNS": "120"}
        self.env["GIT_CONFIG_GLOBAL"] = os.devnull
        for role in ("AUTHOR", "COMMITTER"):
            self.env |= {f"GIT_{role}_NAME": "Test", f"GIT_{role}_EMAIL": "test@example.com"}
        for name in ("examples", "tasks"):
            shutil.copytree(DOCS.parent / name, self.folder / name, ignore=shutil.ignore_patterns(".bisect", "logs"))
        self.run("git init -b main && git add -A && git commit -m 'Add the examples'")

    def run(self, line: str) -> str:
        program, *words = shlex.split(line, comments=True)
        if program == "cd":
            self.folder /= words[0]
            return ""
        promised = re.search(r"# exits (\d+)$", line)
        if line.startswith("inspect eval "):  # It exits 0 even when the eval fails.
            line += """ --json | grep '"status": *"success"'"""
        done = subprocess.run(
            ["bash", "-ec", line], cwd=self.folder, env=self.env, capture_output=True, encoding="utf-8", check=False
        )
        if done.returncode != (int(promised[1]) if promised else 0):
            raise RuntimeError(f"{line}\nexited {done.returncode}:\n{done.stdout}{done.stderr}")
        return RANDOM_FOLDER.sub(".bisect/3f9c1a", done.stdout)


def with_real_outputs(page: str) -> str:
    with TemporaryDirectory() as scratch:
        shell = Shell(Path(scratch))

        def rerun(example: re.Match[str]) -> str:
            *_, printed = map(shell.run, example["script"].replace("\\\n", "").splitlines())
            if (shown := example["output"]) is None:
                return example["block"]
            if shown.endswith(f"\n{MORE}"):
                printed = "".join(printed.splitlines(keepends=True)[: shown.count("\n") - 1]) + MORE
            return f"{example['block']}\n```text\n{printed}```\n"

        return EXAMPLE.sub(rerun, page)


def pages_with_examples() -> list[Path]:
    pages = [DOCS.parent / "README.md", *sorted(DOCS.glob("*.md"))]
    return [page for page in pages if EXAMPLE.search(page.read_text(encoding="utf-8"))]


if __name__ == "__main__":
    for page in [DOCS / name for name in sys.argv[1:]] or pages_with_examples():
        print(page.name, flush=True)
        page.write_text(with_real_outputs(page.read_text(encoding="utf-8")), encoding="utf-8")
