"""Reverse-mode differentiation of array code, which gives derivatives an eager reference on every backend."""
