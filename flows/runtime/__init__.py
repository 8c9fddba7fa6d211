"""What the flows run on: Prefect's tasks and server, Dask, and the output folder."""
