"""Ctrl-C for the command, which must stop even while Numba compiles or a solver runs."""

import signal
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Thread

PATIENCE_SECONDS = 0.7


@contextmanager
def prompt_interrupts(leave: Callable[[], None]) -> Iterator[None]:
    """Call `leave`, which ends the process, soon after Ctrl-C if the main thread has not.

    Python raises `KeyboardInterrupt` only between bytecodes, but it writes to the wake-up socket
    at once. The journal stays whole however the process ends.
    """
    receiver, sender = socket.socketpair()
    sender.setblocking(False)

    def watch() -> None:
        with receiver:
            while number := receiver.recv(1):
                if number[0] == signal.SIGINT:
                    time.sleep(PATIENCE_SECONDS)
                    leave()

    Thread(target=watch, daemon=True).start()
    earlier = signal.set_wakeup_fd(sender.fileno())
    try:
        yield
    finally:
        signal.set_wakeup_fd(earlier)
        sender.close()
