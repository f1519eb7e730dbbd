"""Stored explanations name this path."""

from .._core.explaining.highlighting import View as View
