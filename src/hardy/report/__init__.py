"""Findings to HTML, JSON and terminal text. Computes no statistics."""

from hardy.report._report import Report
from hardy.report._text import summary

__all__ = ["Report", "summary"]
