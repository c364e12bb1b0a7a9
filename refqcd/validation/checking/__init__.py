"""Checking users' folders, functions and arrays against the reference."""
