"""Runs kernels on Dask arrays, chunk by chunk with halos copied from the neighbouring chunks."""
