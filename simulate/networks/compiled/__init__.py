"""The passes of a network on the CPU, compiled by numba."""
