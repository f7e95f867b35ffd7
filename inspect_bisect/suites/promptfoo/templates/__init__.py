"""Nunjucks templates, run in Jinja2's sandbox with JavaScript's values."""

from .engine import Templates

__all__ = ["Templates"]
