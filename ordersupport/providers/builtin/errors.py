"""The one error of setting up and starting the built-in model."""


class SetupError(OSError):
    """The model cannot be installed or started. The message names the cause and the fix."""
