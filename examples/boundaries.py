"""Draws the decision boundaries of three kernels on noisy XOR, into boundaries.png."""

import numpy as np
from matplotlib.figure import Figure

from strkern import KernelSVC, LinearKernel, PolynomialKernel, RBFKernel

corners = np.repeat([[1, 1], [1, -1], [-1, 1], [-1, -1]], 15, axis=0)
points = corners + np.random.default_rng(0).normal(scale=0.35, size=corners.shape)
labels = corners.prod(axis=1)

axis = np.linspace(-2.5, 2.5, 150)
grid = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
kernels = {"Linear": LinearKernel(), "Quadratic": PolynomialKernel(), "RBF": RBFKernel()}

figure = Figure(figsize=(8, 3.1), layout="constrained")
for ax, (name, kernel) in zip(figure.subplots(1, 3), kernels.items(), strict=True):
    scores = KernelSVC(kernel).fit(points, labels).decision_function(grid).reshape(len(axis), -1)
    ax.contourf(axis, axis, scores, [-np.inf, 0, np.inf], colors=["#fde3c8", "#d3e5f5"])
    ax.contour(axis, axis, scores, [0], colors="black", linewidths=1)
    ax.scatter(*points[labels > 0].T, s=16, marker="o", color="#1f66a8")
    ax.scatter(*points[labels < 0].T, s=16, marker="^", color="#c85a00")
    ax.set(title=name, xticks=[], yticks=[], aspect="equal")
figure.savefig("boundaries.png", dpi=100)
