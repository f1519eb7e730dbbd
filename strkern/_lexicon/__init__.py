"""Similarities between words, which replace the exact match of tokens in some kernels."""
