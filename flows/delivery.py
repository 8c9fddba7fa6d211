"""Deliver a published run to each place of --publish-to, as tasks that are retried."""

from functools import partial

from firstlight.flows.runtime.workspace import Workspace
from firstlight.flows.settings import Settings
from firstlight.tasks.core.errors import FirstlightError
from firstlight.tasks.outputs.destinations.delivery import deliver
from firstlight.tasks.outputs.publish.runs import Run


def deliver_everywhere(workspace: Workspace[Settings], run: Run) -> None:
    """Try every destination, so that one that is down holds no other back. Then fail if any did."""
    settings, faults = workspace.settings, []
    for url in settings.publish_to:
        try:
            workspace.attempt("deliver", partial(deliver, run, url, settings.keep_runs), run.folder)
        except FirstlightError as fault:
            faults.append(str(fault))
    if faults:
        raise FirstlightError(
            f"The results are in {workspace.out / 'latest'}, but a delivery failed. "
            f"{' '.join(faults)} The next run delivers again, and reuses what this one computed."
        )
