"""Arguments that name one of a few options, or a count."""

from numbers import Integral

from hardy._errors import InputError
from hardy._words import names


def check_choice(name: str, value: object, *choices: str) -> None:
    if value not in choices:
        raise InputError(f"{name} must be one of {names(choices)}, not {value!r}.")


def check_count(name: str, value: object) -> None:
    if not isinstance(value, Integral) or int(value) < 1:
        raise InputError(f"{name} must be a whole number from 1 up, not {value!r}.")
