"""Libraries that only some of hardy needs."""

from importlib.util import find_spec

from hardy._errors import InputError


class MissingLibrary(InputError, ImportError):
    """An optional library is not installed."""


def require(library: str, purpose: str, package: str | None = None) -> None:
    """Say what to install, unless `library` is there. It is not imported."""
    if find_spec(library) is None:
        package = package or library
        raise MissingLibrary(f"{purpose} needs {package}; install it with `pip install {package}`.")
