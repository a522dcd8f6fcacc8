"""The one exception that users are meant to see."""


class NearkinError(Exception):
    """Something the user can put right. The message names the cause, then the remedy."""


class DamagedError(NearkinError):
    """A stored file is not as it was written."""
