"""The exception hierarchy. Every message is safe to show to the user."""


class SikiaError(Exception):
    """The base class of errors that the user can correct."""


class InputError(SikiaError, ValueError):
    """Text, audio, a table or a setting is invalid."""


class ModelError(SikiaError):
    """A model is missing or cannot be loaded."""


class NotFoundError(SikiaError):
    """The requested study, link or listener does not exist."""


class StaleVersionError(SikiaError):
    """The target of an action was modified after the client loaded it. The action was not applied."""


class SynthesisError(ModelError):
    """One synthesis attempt failed; a retry with another seed may succeed. `flag` is the quality flag to record."""

    def __init__(self, message: str, flag: str) -> None:
        super().__init__(message)
        self.flag = flag
