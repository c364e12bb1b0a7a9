"""Compiles a traced kernel into one pass over the lattice, for the CPU or the GPU."""
