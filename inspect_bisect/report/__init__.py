"""Every way that a result is shown.

`wording` turns a result into `blocks`, and `terminal`, `markdown` and `page` draw those. So each sentence is written
once, and each format escapes text in one place. Importing this package is cheap, as `--help` needs `printable`.
"""

from .formats import ReportFormat, render_report
from .safety import printable
from .storage import load_result, store, write_page

__all__ = ["ReportFormat", "load_result", "printable", "render_report", "store", "write_page"]
