"""Models to files and back."""

from hardy.store._archive import load, save, write_model

__all__ = ["load", "save", "write_model"]
