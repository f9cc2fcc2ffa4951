"""Worker processes on this machine.

Each runs this module and speaks pickle on its standard streams. Unlike `multiprocessing`, that
never runs the user's script again, and so needs no guard in it.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from queue import SimpleQueue
from threading import Thread
from typing import Any

from marketsim.errors import MarketsimError
from marketsim.experiments.batches import Batch
from marketsim.experiments.identity import code_hash
from marketsim.experiments.models import Parcel, serve

_LOST = (OSError, EOFError, ValueError, pickle.UnpicklingError)


class ProcessLostError(Exception):
    """No process ran the batch, so the caller has to."""


class Processes:
    """None at first. Each takes batches from when it is ready."""

    def __init__(self) -> None:
        self.started: list[subprocess.Popen[bytes]] = []
        self._idle: list[subprocess.Popen[bytes]] = []
        self._serving: set[subprocess.Popen[bytes]] = set()

    @property
    def ready(self) -> int:
        """How many take batches, idle or not."""
        return len(self._serving)

    def start(self, count: int) -> None:
        """Bring the number that were ever started up to `count`."""
        while len(self.started) < count:
            try:
                process = subprocess.Popen(
                    [sys.executable, "-P", "-m", __name__],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                    env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
                )
            except OSError:
                return
            self.started.append(process)
            Thread(target=self._await, args=(process,), daemon=True).start()

    def _await(self, process: Any) -> None:
        with suppress(*_LOST):
            if pickle.load(process.stdout) == code_hash():
                self._idle.append(process)
                self._serving.add(process)

    def has_idle(self) -> bool:
        return bool(self._idle)

    def replicate(self, parcel: Parcel, numbers: Sequence[int]) -> Batch:
        try:
            process = self._idle.pop()
        except IndexError:
            raise ProcessLostError from None
        try:
            reply = _ask(process, parcel.name, None, numbers)
            reply = reply or _ask(process, parcel.name, parcel.contents, numbers)
        except _LOST:
            self._serving.discard(process)
            raise ProcessLostError from None
        self._idle.append(process)
        if isinstance(reply, MarketsimError):
            raise reply
        batch: Batch = reply
        return batch

    def close(self) -> None:
        for process in self.started:
            process.kill()
        for process in self.started:
            with suppress(OSError), process:  # leaving it closes the pipes, and waits
                pass


def _ask(process: Any, *request: Any) -> Any:
    pickle.dump(request, process.stdin)
    process.stdin.flush()
    return pickle.load(process.stdout)


def _listen(requests: SimpleQueue[Any]) -> None:
    """When the run's own process goes, so does this one, even in the middle of a batch."""
    try:
        while True:
            requests.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)


def _work() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # so that nothing a library prints is taken for a reply
    requests: SimpleQueue[Any] = SimpleQueue()
    Thread(target=_listen, args=(requests,), daemon=True).start()
    reply: Any = code_hash()
    while True:
        pickle.dump(reply, replies)
        replies.flush()
        name, contents, numbers = requests.get()
        try:
            reply = serve(name, contents, numbers, lambda: None)
        except MarketsimError as error:
            reply = error


if __name__ == "__main__":
    try:
        _work()
    finally:
        os._exit(1)
