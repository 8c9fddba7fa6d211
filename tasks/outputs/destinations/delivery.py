"""Send a run from the output folder to the places of --publish-to."""

from firstlight.tasks.core import postgresql
from firstlight.tasks.core.errors import InputError
from firstlight.tasks.core.storage import is_stored, require_client
from firstlight.tasks.outputs.destinations.objects import open_prefix
from firstlight.tasks.outputs.destinations.postgresql import open_schema, schema_of
from firstlight.tasks.outputs.publish.runs import Run


def require_destination(url: str) -> None:
    """Refuse an address that can never work, before any work is done. Nothing is sent."""
    if url.startswith(postgresql.SCHEMES):
        postgresql.driver(url)
        schema_of(url)
    elif is_stored(url) and not url.startswith("http"):
        require_client(url)
    else:
        raise InputError(
            f"--publish-to {url} is not an address that takes results. Give one such as "
            "s3://bucket/prefix, postgresql://user@host/database?schema=name or file:///folder."
        )


def deliver(run: Run, url: str, keep_runs: int) -> None:
    is_database = url.startswith(postgresql.SCHEMES)
    with open_schema(url) if is_database else open_prefix(url, keep_runs) as destination:
        destination.receive(run.files(), run.manifest)
