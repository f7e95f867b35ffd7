"""The project's store of scores, which all its commands share. They steer by it, and it is never evidence.

So a store that is stale, damaged, locked or deleted can cost only calls, and no trouble with it stops a command. It
holds digests and numbers alone.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

MOST_SCORES = 500_000
_MOST_RECALLED = 200_000
_SECONDS_TO_WAIT = 10
_TABLE = """
CREATE TABLE IF NOT EXISTS scores (
    number INTEGER PRIMARY KEY AUTOINCREMENT, measure TEXT, prompt TEXT, "case" TEXT, score REAL, dollars REAL
);
CREATE INDEX IF NOT EXISTS by_measure ON scores (measure);
"""


class StoredScore(NamedTuple):
    """One draw's score. `measure` names the eval and the model too."""

    measure: str
    prompt: str
    case: str
    score: float
    dollars: float | None


class Recollection(NamedTuple):
    """What the store has of one measure.

    Attributes:
        scores: By prompt and case, the latest prompt first.
        dollars: The mean price of a draw, if it is known.
        given: How many scores the store has ever been given.
    """

    scores: dict[str, dict[str, list[float]]]
    dollars: float | None
    given: int


class DrawStore:
    def __init__(self, folder: Path) -> None:
        self._file = folder / "scores.sqlite"

    def add(self, scores: Iterable[StoredScore]) -> None:
        with suppress(sqlite3.Error, OSError), self._opened() as database:
            database.executemany("INSERT INTO scores VALUES (NULL, ?, ?, ?, ?, ?)", scores)
            database.execute("DELETE FROM scores WHERE number <= (SELECT max(number) FROM scores) - ?", [MOST_SCORES])

    def recall(self, measure: str) -> Recollection:
        rows, given = [], 0
        if self._file.exists():
            with suppress(sqlite3.Error, OSError), self._opened() as database:
                query = 'SELECT prompt, "case", score, dollars FROM scores WHERE measure = ? AND score BETWEEN 0 AND 1'
                rows = database.execute(f"{query} ORDER BY number DESC LIMIT ?", [measure, _MOST_RECALLED]).fetchall()
                given = database.execute("SELECT max(number) FROM scores").fetchone()[0] or 0
        scores: defaultdict[str, dict[str, list[float]]] = defaultdict(dict)
        for prompt, case, score, _ in rows:
            scores[prompt].setdefault(case, []).append(score)
        prices = [dollars for *_, dollars in rows if dollars is not None]
        return Recollection(dict(scores), sum(prices) / len(prices) if prices else None, given)

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        self._file.parent.mkdir(parents=True, exist_ok=True)
        self._file.with_name(".gitignore").write_text("*\n")
        try:
            with closing(sqlite3.connect(self._file, timeout=_SECONDS_TO_WAIT)) as database, database:
                database.executescript(_TABLE)
                yield database
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT):
                self._file.unlink(missing_ok=True)
            raise
