"""Other codes' kernel names, parameters and normalisations, as thin adapters onto refqcd's own."""

__all__: list[str] = []
