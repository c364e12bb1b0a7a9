"""Runs a kernel on symbols, to learn what it computes at one site."""
