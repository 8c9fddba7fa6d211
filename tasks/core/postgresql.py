"""Connect to PostgreSQL, for inputs and for results alike. No message holds the password."""

import os
from typing import Any

from firstlight.tasks.core.errors import InputError, TransientError

SCHEMES = ("postgresql://", "postgres://")

_CONNECT_SECONDS = 30
# libpq gives these no code of their own while it connects.
_LOGIN_FAULTS = ("password", "authentication", "does not exist", "pg_hba", "invalid")


def driver(location: str) -> Any:
    """Return ADBC's DB-API module, which is an optional extra."""
    try:
        from adbc_driver_postgresql import dbapi
    except ImportError:
        raise InputError(
            f"{location}: PostgreSQL needs an extra. Install 'firstlight[postgres]'."
        ) from None
    return dbapi


def connect(location: str, address: str) -> Any:
    """Open a transaction at `address`, which may hold a password. Messages call it `location`."""
    dbapi = driver(location)
    # By default libpq waits for ever on a server that accepts the call and then says nothing.
    if "connect_timeout=" not in address and "PGCONNECT_TIMEOUT" not in os.environ:
        address += f"{'&' if '?' in address else '?'}connect_timeout={_CONNECT_SECONDS}"
    try:
        return dbapi.connect(address)
    except dbapi.Error as error:
        # libpq quotes an address that it cannot parse, password and all.
        is_parsed = "connection" in str(error) or "host name" in str(error)
        is_parsed = is_parsed and "://" not in str(error)
        cause = " ".join(str(error).split()) if is_parsed else "the address is invalid"
    if any(word in cause for word in _LOGIN_FAULTS):
        raise InputError(
            f"{location}: {cause}. Check the address. "
            "A scheduled run takes its password from PGPASSWORD or ~/.pgpass."
        )
    raise TransientError(f"{location} is not available: {cause}. Run again once it is.")
