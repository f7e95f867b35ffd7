"""Nunjucks templates. Nunjucks hands its operators and values to JavaScript, so a template is translated and run."""

from .engine import Templates

__all__ = ["Templates"]
