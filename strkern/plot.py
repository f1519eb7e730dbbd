"""Pictures of Gram matrices and of models. They need Matplotlib."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from ._core.runtime import printable, spell

if TYPE_CHECKING:
    from matplotlib.axes import Axes

__all__ = ["gram", "top_features"]

_MAX_SIDE = 2000
_MAX_TICKS = 60
_MAX_LABEL = 60
# Users' text is neither mathematics nor TeX.
_AS_IT_IS: dict[str, Any] = {"parse_math": False, "usetex": False}


def _axes(ax: "Axes | None") -> "Axes":
    if ax is not None:
        return ax
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError("strkern.plot needs Matplotlib: pip install matplotlib") from error
    return pyplot.subplots(layout="constrained")[1]


def _shorten(text: str) -> str:
    return text if len(text) <= _MAX_LABEL else text[: _MAX_LABEL - 1] + "…"


def gram(K: ArrayLike, labels: Any = None, *, ax: "Axes | None" = None) -> "Axes":
    """Draw a matrix of kernel values.

    Parameters
    ----------
    K : array-like or sparse matrix of shape (n, m)
        The values. Of over 2,000 rows or columns, evenly spaced ones are drawn.
    labels : sequence of length n, optional
        Brings together the rows of each class, and the columns too if ``K`` is square.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default, on a new figure. They are returned.
    """
    matrix = np.asarray(sparse.csr_array(K).toarray() if sparse.issparse(K) else K)
    if matrix.ndim != 2 or matrix.size == 0 or matrix.dtype.kind not in "biuf":
        raise ValueError(f"K must be a matrix of numbers, as kernel(X) gives; got {matrix.shape}")
    height, width = matrix.shape
    rows, columns, classes = np.arange(height), np.arange(width), dict[str, list[int]]()
    for row, label in enumerate(() if labels is None else np.ravel(np.array([*labels], object))):
        classes.setdefault(str(label), []).append(row)
    if labels is not None:
        if (n_labels := sum(map(len, classes.values()))) != height:
            raise ValueError(f"K has {height} rows, and there are {n_labels} labels")
        rows = np.concatenate(list(classes.values()))
        columns = rows if height == width else columns
    shown = matrix[np.ix_(*(each[:: (len(each) - 1) // _MAX_SIDE + 1] for each in (rows, columns)))]

    ax = _axes(ax)
    # The diagonal would take up the whole scale of colours.
    others = shown[np.eye(len(shown)) == 0] if height == width > 1 else shown
    top = np.nanquantile(others.astype(float), 0.99) if shown.size > 400 else np.nanmax(shown)
    top = top if top > np.nanmin(shown) else np.nanmax(shown)
    aspect: Any = "equal" if height == width else "auto"
    image = ax.imshow(shown, vmax=top, extent=(0, width, height, 0), aspect=aspect)
    extend = "max" if top < np.nanmax(shown) else "neither"
    ax.figure.colorbar(image, ax=ax, label="kernel value", extend=extend)
    if 0 < len(classes) <= _MAX_TICKS:
        sizes = np.array(list(map(len, classes.values())))
        middles = sizes.cumsum() - sizes / 2
        names = [_shorten(printable(label)) for label in classes]
        ax.set_yticks(middles, names, **_AS_IT_IS)
        if height == width:
            ax.set_xticks(middles, names, rotation=90, **_AS_IT_IS)
    return ax


def top_features(model: Any, label: Any = None, n: int = 15, *, ax: "Axes | None" = None) -> "Axes":
    """Draw ``model.top_features(label, n)`` as bars, the strongest on top.

    Parameters
    ----------
    model : estimator or CompactModel
        A fitted model that has ``top_features``.
    label : class label or int, optional
        One of ``classes_``, or the column of a regressor's target. It may be left out for two
        exclusive classes, where it is ``classes_[1]``, and for one target.
    n : int
        The most bars to draw.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. By default, on a new figure. They are returned.
    """
    ranking = model.top_features(label, n)
    ax = _axes(ax)
    ax.barh(range(len(ranking)), [weight for _, weight in ranking], color="#e67800")
    names = [_shorten(spell(feature)) for feature, _ in ranking]
    ax.set_yticks(range(len(ranking)), names, **_AS_IT_IS)
    ax.yaxis.set_inverted(True)
    ax.set_xlabel("weight")
    if label is None:
        label = model.classes_[1] if hasattr(model, "classes_") else "a higher prediction"
    ax.set_title(f"Features for {_shorten(printable(str(label)))}", **_AS_IT_IS)
    return ax
