"""Outputs of other programs on refqcd's own inputs. README.md beside this file gives their provenance."""
