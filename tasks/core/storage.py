"""Reach object storage through fsspec, for inputs and for results alike."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import fsspec

from firstlight.tasks.core.addresses import with_password, without_password
from firstlight.tasks.core.errors import FirstlightError, InputError, TransientError

_URL = re.compile(r"\w+://[^\s'\"]+")
_CREDENTIALS = (
    "The store's own client reads the credentials: for S3, from AWS_ACCESS_KEY_ID and "
    "AWS_SECRET_ACCESS_KEY, AWS_PROFILE or the machine's role."
)


def is_stored(location: str) -> bool:
    """Tell whether a location is a URL of a kind that fsspec has heard of."""
    protocol, is_url, _ = location.partition("://")
    return bool(is_url) and protocol in {*fsspec.available_protocols(), *fsspec.registry}


def require_client(url: str) -> None:
    """Refuse a URL whose package is missing. Nothing is sent."""
    protocol = url.partition("://")[0]
    try:
        fsspec.get_filesystem_class(protocol)
    except ImportError as error:
        fix = "Install 'firstlight[s3]'" if protocol.startswith("s3") else str(error).rstrip(".")
        raise InputError(f"{url}: {protocol}:// needs a package that is missing. {fix}.") from None


def open_storage(url: str) -> tuple[fsspec.AbstractFileSystem, str]:
    """Return a URL's file system, and its path there. Call it inside `storage_faults`."""
    require_client(url)
    # A shared instance would remember listings from an earlier run in this process.
    system, path = fsspec.url_to_fs(with_password(url), skip_instance_cache=True)
    return system, path


@contextmanager
def storage_faults(url: str) -> Iterator[None]:
    """Tell the faults that can pass from those that the user must fix."""
    try:
        yield
    except FirstlightError:
        raise
    except FileNotFoundError:
        raise InputError(f"{url}: the bucket or path does not exist. Check the address.") from None
    except Exception as error:  # Each store's client has its own kinds, with no common base.
        cause = _URL.sub(lambda found: without_password(found[0]), " ".join(str(error).split()))
        cause = cause.rstrip(".") or type(error).__name__
        if isinstance(error, PermissionError) or "credential" in cause.lower():
            raise InputError(f"{url}: access was refused: {cause}. {_CREDENTIALS}") from None
        raise TransientError(
            f"{url} is not available: {cause}. Check the address, or run again once it is."
        ) from None
