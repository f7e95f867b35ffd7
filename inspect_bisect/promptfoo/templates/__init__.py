"""Nunjucks templates, run in Jinja2's sandbox with JavaScript's values."""

from .engine import SECRET_NAME, Templates

__all__ = ["SECRET_NAME", "Templates"]
