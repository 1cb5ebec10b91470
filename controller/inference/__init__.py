"""Kernels that evaluate learned models."""
