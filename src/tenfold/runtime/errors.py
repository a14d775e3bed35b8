"""Errors that the user can correct. The command line prints them and exits with status 2."""


class InputError(ValueError):
    """The data or an option is wrong. The message names the value, the cause and the remedy."""


class MissingPartError(InputError):
    """A library or an encoder is not on this machine. The message says how to get it."""


class ModelFileError(InputError):
    """A model file is damaged, altered or from a later release."""
