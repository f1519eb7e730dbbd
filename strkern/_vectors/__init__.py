"""`kernels` over vectors or over another kernel's values, and users' own `functions`."""
