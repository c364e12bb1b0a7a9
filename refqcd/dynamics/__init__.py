"""Actions with their forces, momenta, and the integrators of molecular dynamics."""

__all__: list[str] = []
