"""Losses to row weights."""

__all__ = []
