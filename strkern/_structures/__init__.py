"""Samples as users hold them, checked once and encoded as flat integer arrays."""
