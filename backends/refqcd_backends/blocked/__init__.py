"""Runs kernels on Dask arrays, chunk by chunk after an exchange of halos."""
