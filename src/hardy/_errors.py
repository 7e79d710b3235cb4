"""The error for input that hardy cannot use."""


class InputError(ValueError):
    """A table, option or model file cannot be used. The message names the cause and the cure."""
