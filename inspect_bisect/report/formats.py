"""From a result to text in one of the formats."""

from typing import TYPE_CHECKING, Literal

from ..errors import BisectError

if TYPE_CHECKING:
    from pydantic import BaseModel

ReportFormat = Literal["text", "markdown", "html"]


def render_report(
    result: "BaseModel", format: ReportFormat = "text", *, color: bool = False, width: int = 100, verbose: bool = False
) -> str:
    """Show what a command returned. No model is called.

    Args:
        result: The result of any command.
        format: `text` for a terminal, `markdown` for a pull request's comment, or `html` for one self-contained page.
        color: For `text`, whether to use ANSI colours.
        width: For `text`, the columns to wrap at. Commands are never wrapped.
        verbose: For `text`, whether to add the details that the other formats hold.

    Returns:
        The report, which ends in a newline.
    """
    from .wording import describe

    report = describe(result)
    if format == "text":
        from .terminal import draw_terminal

        return draw_terminal(report, color, width, verbose)
    if format == "markdown":
        from .markdown import draw_markdown

        return draw_markdown(report)
    if format == "html":
        from .page import draw_page

        return draw_page(report)
    raise BisectError(f"There is no format {format!r}. Choose text, markdown or html.")
