"""Finished replications, saved as they come.

The journal is an SQLite file, so a kill or a full disk loses at most the batch being written. It
holds JSON, arrays and Arrow tables, and nothing that runs code when it is read.
"""

import io
import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from marketsim.arrays import Array
from marketsim.engine.market import Profile
from marketsim.errors import InputError
from marketsim.experiments.batches import Batch
from marketsim.experiments.stacking import stack, tidy

JOURNAL = "journal.sqlite"


class Journal:
    """Batches by the hash of their job. One run at a time can hold it."""

    def __init__(self, path: Path, jobs: Sequence[str], replications: Sequence[int]) -> None:
        self._path, self._jobs, self._replications = path, jobs, replications
        with self._reporting():
            self._database = sqlite3.connect(path, timeout=0)
        try:
            with self._reporting():
                self._database.executescript(
                    """
                    PRAGMA locking_mode = EXCLUSIVE;
                    PRAGMA journal_mode = WAL;
                    PRAGMA synchronous = NORMAL;
                    BEGIN EXCLUSIVE;
                    CREATE TABLE IF NOT EXISTS batches (job TEXT, head TEXT, body BLOB);
                    CREATE INDEX IF NOT EXISTS by_job ON batches (job);
                    COMMIT;
                    """
                )
                first = self._database.execute("SELECT 1 FROM batches LIMIT 1").fetchone()
                self.is_empty = first is None
        except BaseException:
            self.close()
            raise

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
                raise InputError(
                    f"The same run is under way in {self._path.parent}. Wait for it, or give "
                    "another --out."
                ) from None
            if isinstance(error, sqlite3.OperationalError):
                raise OSError(str(error)) from None
            raise InputError(f"{self._path} is damaged: {error}. Delete it.") from None

    def read(self, job: int) -> list[Batch]:
        """The saved replications that the job wants, each once."""
        with self._reporting():
            query = "SELECT head, body FROM batches WHERE job = ?"
            rows = self._database.execute(query, (self._jobs[job],)).fetchall()
        wanted, batches = np.ones(self._replications[job], bool), []
        for row in rows:
            batch = _decode(*row)
            batches.append(batch.only(np.flatnonzero(wanted)))
            wanted[batches[-1].numbers] = False
        return batches

    def write(self, job: int, batch: Batch) -> None:
        row = self._jobs[job], *_encode(batch)
        with self._reporting(), self._database:
            self._database.execute("INSERT INTO batches VALUES (?, ?, ?)", row)
        self.is_empty = False

    def close(self) -> None:
        self._database.close()


def _encode(batch: Batch) -> tuple[str, bytes]:
    policies = [policy for own in batch.policies.values() for policy in own]
    mixed = np.array([policy.dtype.kind == "f" for policy in policies], bool)
    certain = np.concatenate([[0], *(each for each in policies if each.dtype.kind != "f")])[1:]
    arrays: list[Array] = [
        batch.numbers,
        batch.values,
        batch.history,
        mixed,
        np.array([len(policy) for policy in policies], np.int64),
        certain.astype(np.min_scalar_type(certain.max(initial=0))),
        np.concatenate([[], *(each for each in policies if each.dtype.kind == "f")]),
        np.array([own.state for own in batch.policies.values()], np.int64),
        *map(_encode_table, batch.tables.values()),
    ]
    body = io.BytesIO()
    for array in arrays:
        np.save(body, array, allow_pickle=False)
    head = batch.keys, batch.history_keys, list(batch.policies), batch.notes, list(batch.tables)
    return json.dumps(head), body.getvalue()


def _encode_table(table: pd.DataFrame) -> Array:
    arrow = pa.Table.from_pandas(stack([tidy(table)]), preserve_index=False, nthreads=1)
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, arrow.schema) as writer:
        writer.write_table(arrow)
    return np.frombuffer(sink.getvalue(), np.uint8)


def _decode(head: str, body: bytes) -> Batch:
    keys, history_keys, owners, notes, names = json.loads(head)
    file = io.BytesIO(body)
    numbers, values, history, mixed, lengths, certain, chances, states, *tables = (
        np.load(file, allow_pickle=False) for _ in range(8 + len(names))
    )
    pieces = [
        iter(np.split(certain.astype(np.int64), np.cumsum(lengths[~mixed]))),
        iter(np.split(chances, np.cumsum(lengths[mixed]))),
    ]
    kinds = mixed.reshape(len(owners), -1).tolist() if owners else []
    return Batch(
        numbers,
        [(metric, subject) for metric, subject in keys],
        values,
        [(metric, subject) for metric, subject in history_keys],
        history,
        {
            number: Profile([next(pieces[kind]) for kind in own], state)
            for number, own, state in zip(owners, kinds, states, strict=True)
        },
        notes,
        {
            name: pa.ipc.open_stream(pa.py_buffer(table)).read_pandas()
            for name, table in zip(names, tables, strict=True)
        },
    )
