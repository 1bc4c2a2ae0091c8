"""How a drill tells its caller what it is doing."""

import logging


class Watcher:
    """Shows no progress, and logs warnings. The command line has its own."""

    #: Whether `advance` is worth calling: it costs a thread.
    shows_progress = False

    def begin(self, step: str) -> None:
        """A step starts, and the one before it is over."""

    def advance(self, share: float) -> None:
        """This much of the step is done, from 0 to 1. Called from another thread."""

    def warn(self, message: str) -> None:
        logging.getLogger("tieout.drill").warning("%s", message)
