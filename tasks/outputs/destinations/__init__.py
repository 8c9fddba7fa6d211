"""The places beyond the output folder that a run is published to."""
