"""Every way that a result is shown.

`wording` turns a result into `blocks`, and `terminal`, `markdown` and `page` draw those. So each sentence is written
once, and each format escapes text in one place. Importing this package is cheap, as `--help` needs `printable`.
"""

from .formats import ReportFormat, render_report
from .safety import printable

__all__ = ["ReportFormat", "printable", "render_report"]
