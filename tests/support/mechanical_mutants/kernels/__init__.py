"""Kernels in the style of a real code, which share nothing with refqcd. No two functions have the same name.

Any edit here changes what the seeds draw, so run `python -m mechanical_mutants --screen` after it.
"""
