"""Keep database passwords out of settings, and so out of logs, manifests and Prefect."""

import re

_IN_AUTHORITY = re.compile(r"^([^:/]+://[^:/@]*):(?:[^?]*|[^/]*)@")
_IN_QUERY = re.compile(r"(?<=[?&])(?:ssl)?password=[^&]*&?")

# Held for this process alone. A scheduled run takes its password from PGPASSWORD or ~/.pgpass.
_full_addresses: dict[str, str] = {}


def is_address(location: str) -> bool:
    return "://" in location


def without_password(location: str) -> str:
    """Remove an address's password, and remember it for `with_password`.

    >>> without_password("postgresql://ana:secret@db/shop?sslmode=require")
    'postgresql://ana@db/shop?sslmode=require'
    """
    if not is_address(location):
        return location
    public = _IN_QUERY.sub("", _IN_AUTHORITY.sub(r"\1@", location)).rstrip("?&")
    if public != location:
        _full_addresses[public] = location
    return public


def with_password(address: str) -> str:
    return _full_addresses.get(address, address)
