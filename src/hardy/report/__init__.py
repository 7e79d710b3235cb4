"""Findings to HTML, JSON and terminal text. Computes no statistics."""

from hardy.report._adaptation import adaptation_summary
from hardy.report._html import page
from hardy.report._report import Report, as_json
from hardy.report._text import summary

__all__ = ["Report", "adaptation_summary", "as_json", "page", "summary"]
