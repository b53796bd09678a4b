"""Failures that are the user's to act on, as opposed to bugs."""


class MemlensError(Exception):
    """The job cannot be done. The message names the cause and says what to do."""


class Unscorable(MemlensError):
    """One file cannot be scored. An audit records the reason and goes on."""


class NoRoom(MemlensError):
    """A model, or its smallest batch, does not fit in the free memory."""


class Interrupted(Exception):
    """Model work was stopped on request, to make way for newer work."""
