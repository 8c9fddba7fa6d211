"""The bundled synthetic sample, and its generator."""

from pathlib import Path

SAMPLE = Path(__file__).parent / "sample"
