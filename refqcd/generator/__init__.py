"""Inputs that any code can make for itself: each number is a hash of a seed, a field, a global site and a component."""

from .fields import GeneratedField

__all__ = ["GeneratedField"]
