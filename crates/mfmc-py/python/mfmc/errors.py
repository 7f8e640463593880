"""The exceptions and the warning of this package. A model's own exception arrives as it is."""

from collections.abc import Sequence


class Error(Exception):
    """A study or a reduced model cannot go on. With `out`, every finished run is kept."""


class InvalidError(Error, ValueError):
    """A setting is out of range, or does not fit another."""


class ModelError(Error):
    """A model gave what cannot be used, or its process died."""


class DivergedError(Error):
    """A reduced model blew up."""


class _QuestionError(Error):
    def __init__(self, message: str, models: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.models = list(models)
        """The names of the models that have changed, or may have."""


class ChangedError(_QuestionError):
    """Stored runs may no longer hold. `rerun` or `keep_runs` says whether they do."""


class OverBudgetError(_QuestionError):
    """Going on would pass the budget. `rerun` or `overspend` allows it."""


class StudyWarning(UserWarning):
    """A reason to doubt a result, or something that went wrong on the way to it."""
