"""One open Neo4j database: reads, streams and batched writes, with errors in a user's words."""

import logging
import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, LiteralString, TypeVar

from neo4j import READ_ACCESS, WRITE_ACCESS, GraphDatabase, Record, Transaction
from neo4j.exceptions import AuthError, ConfigurationError, DriverError, Neo4jError

from ..connection import Connection
from ..errors import NearkinError
from ..progress import advance

T = TypeVar("T")
BATCH = 10_000
ATTEMPTS = 4
SECOND_WRITER = "Another program is writing the same data. Run the command again when it is done."

# With no handler, Python prints the driver's remarks on a connection that Ctrl-C cut short.
logging.getLogger("neo4j").addHandler(logging.NullHandler())


class TooLargeError(NearkinError):
    """A transaction reached the server's memory cap."""


class Database:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        try:
            if connection.uri.lower().startswith("http"):  # the browser's address, not Bolt's
                raise ValueError(connection.uri)
            self._driver = GraphDatabase.driver(
                connection.uri,
                auth=(connection.username, connection.password),
                telemetry_disabled=True,
                notifications_min_severity="OFF",
                connection_timeout=10,
                liveness_check_timeout=30,  # training leaves a connection idle for minutes
            )
        except (ConfigurationError, ValueError) as error:
            raise NearkinError(
                f"NEO4J_URI is {connection.uri!r}, which is not a Neo4j address. "
                "It should look like bolt://localhost:7687."
            ) from error

    def close(self) -> None:
        self._driver.close()

    @contextmanager
    def transaction(
        self, *, writes: bool = False, timeout: float | None = None
    ) -> Iterator[Transaction]:
        mode = WRITE_ACCESS if writes else READ_ACCESS
        try:
            with (
                self._driver.session(
                    database=self.connection.database,
                    default_access_mode=mode,
                    fetch_size=BATCH,
                    # In a cluster, each transaction must see the ones before it.
                    bookmark_manager=self._driver.execute_query_bookmark_manager,
                ) as session,
                session.begin_transaction(timeout=timeout) as transaction,
            ):
                yield transaction
        except (Neo4jError, DriverError) as error:
            raise self._explained(error) from error
        except (OverflowError, UnicodeEncodeError) as error:
            raise NearkinError(
                f"Neo4j cannot take a value ({error}). Use valid text, and integers of 64 bits."
            ) from error

    def stream(self, statement: LiteralString, /, **parameters: Any) -> Iterator[Record]:
        with self.transaction() as transaction:
            yield from transaction.run(statement, parameters)

    def stream_lists(self, statement: LiteralString, /, **parameters: Any) -> Iterator[Any]:
        """The items of a statement that returns one list a record."""
        for record in self.stream(statement, **parameters):
            yield from record[0]

    def read(self, statement: LiteralString, /, **parameters: Any) -> list[Record]:
        return list(self.stream(statement, **parameters))

    def write(self, statement: LiteralString, /, **parameters: Any) -> list[Record]:
        return self.transact(lambda transaction: list(transaction.run(statement, parameters)))

    def transact(self, work: Callable[[Transaction], T]) -> T:
        """Commit `work` as one transaction, trying again after a deadlock or the like.

        The driver's own retries are no use: they repeat an oversized transaction for 30 seconds.
        """
        for attempt in range(1, ATTEMPTS):
            try:
                return self._commit(work)
            except NearkinError as error:
                cause = error.__cause__
                passing = isinstance(cause, Neo4jError) and cause.is_retryable()
                if isinstance(error, TooLargeError) or not passing:
                    raise
                time.sleep(attempt / 2)
        return self._commit(work)

    def in_batches(
        self, stage: str | None, rows: range, write: Callable[[slice], object], size: int = BATCH
    ) -> None:
        """Call `write`, which commits once, on each slice of `rows`; halve what is too large."""
        done = rows.start
        while done < rows.stop:
            part = slice(done, min(done + size, rows.stop))
            try:
                write(part)
                done = part.stop
            except TooLargeError:
                if not (size := (part.stop - done) // 2):
                    raise
            if stage:
                advance(stage, done, rows.stop)

    def write_rows(
        self,
        stage: str | None,
        statement: LiteralString,
        rows: Sequence[Any],
        size: int = BATCH,
        **parameters: Any,
    ) -> None:
        """Run a statement that unwinds `$rows`, a batch a transaction."""

        def write(part: slice) -> None:
            self.write(statement, rows=list(rows[part]), **parameters)

        self.in_batches(stage, range(len(rows)), write, size)

    def repeat(self, statement: LiteralString, /, size: int = BATCH, **parameters: Any) -> int:
        """Run a statement that handles up to `$limit` things, until it returns a count of zero."""
        total = 0
        while True:
            try:
                [(handled,)] = self.write(statement, limit=size, **parameters)
            except TooLargeError:
                if not (size := size // 2):
                    raise
                continue
            if not handled:
                return total
            total += handled

    def _commit(self, work: Callable[[Transaction], T]) -> T:
        with self.transaction(writes=True) as transaction:
            return work(transaction)

    def _explained(self, error: Neo4jError | DriverError) -> NearkinError:
        where = self.connection
        if isinstance(error, DriverError):
            return NearkinError(
                f"Neo4j at {where.uri} cannot be reached. Start it (`nearkin db start` for the "
                "workspace's own) or correct NEO4J_URI, then run the command again."
            )
        if isinstance(error, AuthError) or "AuthenticationRateLimit" in error.code:
            return NearkinError(
                f"Neo4j at {where.uri} refused the password of user {where.username!r}. "
                "Check NEO4J_USERNAME and NEO4J_PASSWORD."
            )
        if "DatabaseNotFound" in error.code:
            return NearkinError(
                f"Neo4j at {where.uri} has no database {where.database!r}. Check NEO4J_DATABASE."
            )
        if "Memory" in error.code:
            return TooLargeError(
                "Neo4j ran out of memory for a transaction. Give it a larger heap "
                "(NEARKIN_NEO4J_HEAP=4g, after `nearkin db stop`), or ask for less."
            )
        if "ConstraintValidationFailed" in error.code:
            return NearkinError(SECOND_WRITER)
        if "TimedOut" in error.code:
            return NearkinError("The statement ran out of time. Narrow it, or add a LIMIT.")
        message = " ".join(error.message.splitlines()[:1])
        if error.classification == "ClientError":
            return NearkinError(f"Neo4j refused the statement: {message}")
        return NearkinError(
            f"Neo4j failed: {re.split(r'[.:] ', message)[0].rstrip('.')}. "
            "Check that its disk is not full, restart it, and run the command again."
        )
