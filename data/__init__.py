"""The bundled synthetic sample, and its generator."""
