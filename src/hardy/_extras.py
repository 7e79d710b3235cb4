"""Libraries that only some of hardy needs."""

from importlib.util import find_spec

from hardy._errors import InputError

EXTRAS = {
    **dict.fromkeys(("accelerate", "torch", "transformers"), "deep"),
    **dict.fromkeys(("huggingface_hub", "ml_dtypes", "safetensors"), "merge"),
    **dict.fromkeys(("fairlearn", "xgboost"), "study"),
    **{"distributed": "cluster", "ot": "transport", "scs": "sos"},
}


class MissingLibrary(InputError, ImportError):
    """An optional library is not installed."""


def require(library: str, purpose: str) -> None:
    """Say what to install, unless `library` is there. It is not imported."""
    if find_spec(library) is None:
        raise MissingLibrary(
            f'{purpose} needs {library}; install it with `pip install "hardy[{EXTRAS[library]}]"`.'
        )
