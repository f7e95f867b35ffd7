"""Reading a user's file as text."""

from pathlib import Path

from .errors import BisectError

BOM = "\ufeff"


class NotText(BisectError):
    """A file whose content cannot be used as text. `cause` completes the sentence "The file is ..."."""

    def __init__(self, name: object, cause: str, advice: str) -> None:
        super().__init__(f"{name} is {cause}. {advice}")
        self.cause = cause


def read_text(path: Path) -> str:
    """A UTF-8 file's text, with its byte order mark and line ends as they are."""
    try:
        return decode_text(path.read_bytes(), path)
    except OSError as error:
        raise BisectError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def decode_text(content: bytes, name: object) -> str:
    """The text of a UTF-8 file's content. `name` is what an error calls the file."""
    try:
        return content.decode()
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise NotText(name, f"not UTF-8 at line {line}", "Save it as UTF-8 (in Excel, as 'CSV UTF-8').") from error


def with_lf(text: str) -> str:
    """A text with the line ends that Python gives it when it reads a file in text mode."""
    return text.replace("\r\n", "\n").replace("\r", "\n")
