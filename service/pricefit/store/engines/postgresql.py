"""The catalogue in PostgreSQL, shared by any number of machines."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection, Engine, exc, func, make_url, select

from pricefit.errors import PricefitError, UnavailableError
from pricefit.store.database import Database, engine_for

WRITERS_LOCK = int.from_bytes(b"pricefit")
LONGEST_PAUSE = "30s"
"""The server ends a writer that has been silent for this long, so that a lost machine cannot keep the lock."""
KEEPALIVES = {"tcp_keepalives_idle": "15", "tcp_keepalives_interval": "5", "tcp_keepalives_count": "3"}
"""A slow writer may be silent for longer, so TCP keepalives detect that its machine is lost."""
NETWORK_LIMITS = {
    "connect_timeout": "5",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "tcp_user_timeout": "20000",
}
"""Defaults for the URL's options. Without them, a server that has vanished is waited on for many minutes."""


class PostgreSQL(Database):
    def __init__(self, address: str) -> None:
        try:
            url = make_url(address).set(drivername="postgresql+psycopg")
            if "@" in (url.host or ""):  # it holds part of the password, which messages would show
                raise ValueError
            url = url.update_query_dict({name: NETWORK_LIMITS[name] for name in NETWORK_LIMITS.keys() - url.query})
            # A writer must see what was committed while it waited for the lock, whatever the server's default.
            self.engine = engine_for(
                url, isolation_level="READ COMMITTED", pool_pre_ping=True, max_overflow=5, pool_timeout=10
            )
        except exc.ArgumentError, ValueError:
            form = "postgresql://user:password@host/name, with any @ in the password as %40"
            raise PricefitError(f"PRICEFIT_DATABASE_URL must be like {form}.") from None
        except ImportError:
            raise PricefitError(
                'PRICEFIT_DATABASE_URL needs pricefit to be installed with its "postgres" extra.'
            ) from None
        self._snapshots = self.engine.execution_options(isolation_level="REPEATABLE READ")

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with _transaction(self._snapshots) as connection:
            yield connection

    @contextmanager
    def writing(self, *, slow: bool = False) -> Iterator[Connection]:
        limits = KEEPALIVES if slow else {"idle_in_transaction_session_timeout": LONGEST_PAUSE}
        settings = [func.set_config(name, value, True) for name, value in limits.items()]
        with _transaction(self.engine) as connection:
            connection.execute(select(*settings, func.pg_advisory_xact_lock(WRITERS_LOCK)))
            yield connection

    @contextmanager
    def plain_errors(self) -> Iterator[None]:
        try:
            yield
        except (UnavailableError, exc.DBAPIError) as fault:
            reason = str(fault.__cause__).splitlines()[0]
            raise UnavailableError(f"The database at PRICEFIT_DATABASE_URL cannot be used: {reason}") from fault


@contextmanager
def _transaction(engine: Engine) -> Iterator[Connection]:
    try:
        with engine.begin() as connection:
            yield connection
    except (exc.OperationalError, exc.InterfaceError, exc.InternalError, exc.TimeoutError) as fault:
        message = "The catalogue's database is not answering. Loaded models go on predicting. Try again soon."
        raise UnavailableError(message) from getattr(fault, "orig", fault)
