"""Measures the diagnosis on faults that nobody chose: plain kernels, mutated mechanically and judged by their terms."""
