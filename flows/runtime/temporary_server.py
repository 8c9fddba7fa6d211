"""The process of a temporary server: as much of Prefect's as one flow needs, and nothing kept."""

import asyncio
import gc
import os

from firstlight.flows.runtime.prefect_defaults import NO_TELEMETRY
from firstlight.flows.runtime.server_process import ApiServer, follow_parent
from firstlight.tasks.core.folders import scratch_folder

# Nobody will read its records, so it runs none of the services that write or act on them.
_SWITCHED_OFF = (
    "DATABASE_MIGRATE_ON_START",
    "MEMOIZE_BLOCK_AUTO_REGISTRATION",
    "REGISTER_BLOCKS_ON_START",
    "SERVICES_DB_VACUUM_ENABLED",
    "SERVICES_EVENT_PERSISTER_ENABLED",
    "SERVICES_TASK_RUN_RECORDER_ENABLED",
    "SERVICES_TRIGGERS_ENABLED",
    "EVENTS_STREAM_OUT_ENABLED",
)


async def answer() -> None:
    from prefect.server import api
    from prefect.server.api import server
    from prefect.server.database import provide_database_interface
    from sqlalchemy.schema import CreateIndex, CreateTable

    # Replaying Prefect's migrations takes five seconds, and preparing its other routes one more.
    database = provide_database_interface()
    async with (await database.engine()).begin() as connection:
        for table in database.Base.metadata.tables.values():
            await connection.execute(CreateTable(table))
            for index in (each for each in table.indexes if each.unique):
                await connection.execute(CreateIndex(index))
    needed = api.flows, api.flow_runs, api.artifacts, api.events, api.admin
    server.API_ROUTERS = tuple(each.router for each in needed)
    await ApiServer(server.create_app(ephemeral=True)).answer()


def main() -> None:
    gc.disable()
    with scratch_folder("firstlight-prefect-") as home:
        follow_parent(lambda: os._exit(0))
        os.chdir(home)  # Prefect reads settings from .env and TOML files in the working directory.
        os.environ.update(NO_TELEMETRY, DO_NOT_TRACK="1", PREFECT_HOME=str(home))
        os.environ.update({f"PREFECT_SERVER_{name}": "false" for name in _SWITCHED_OFF})
        asyncio.run(answer())


if __name__ == "__main__":
    main()
