"""SIGHUP, by which an operator asks a running program to read its policy again."""

import signal
import threading
from collections.abc import Callable


def on_hangup(reload: Callable[[], None]) -> None:
    """Call `reload` for each SIGHUP, in a thread of its own so that serving goes on. Windows has none.

    The calls take turns, so an earlier one can never overwrite what a later one loaded.
    """
    turn = threading.Lock()

    def run() -> None:
        with turn:
            reload()

    def start(*_: object) -> None:
        threading.Thread(target=run, name="tieout-reload", daemon=True).start()

    if hasattr(signal, "SIGHUP"):
        signal.signal(signal.SIGHUP, start)
