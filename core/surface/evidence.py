"""The odds that a doubtful pose is a face's, for flat, small, fringed and half-hidden faces, whose likeness is low.

The main witness is a Bayes factor between two Gaussian processes (Rasmussen and Williams, 2006, equation 2.30): the
mean face with its modes of shape, and any smooth surface. It counts only what is seen, and needs no tall nose.
"""

import numpy as np
from scipy.linalg import solve_triangular

from nasion.core.base.arrays import Floats, Mask
from nasion.core.surface.likeness import CELLS, cells_over, likeness
from nasion.core.surface.regions import CORE, CORE_AND_MOUTH

# A logistic regression on 1,000 poses in simulated depth frames: right ones on flat, small, fringed, turned and
# half-hidden faces, and the best wrong ones on lumps, bent sheets, shoulders and the backs of heads.
PER_LIKENESS, PER_BAYES_FACTOR, PER_FITTING, PER_SHARE, PER_SEEN, BIAS = 44.0, 0.12, 0.058, 5.4, -25.0, -8.0
# The regression holds for what it saw: at least a third of a face, on a single surface and not in a heap of points.
LEAST_SEEN, MOST_FITTING = 1 / 3, 280.0
HOPELESS = -8.0  # no face of those frames was this low before its Bayes factor, which takes 2 ms, was added

# The priors below are round guesses, in millimetres. They were not fitted.
MODE_DEVIATIONS = 1.5  # real people differ more than the face model's do
SHIFT_MM, TILT, FLATTER_NOSE_MM = 3.0, 0.05, 5.0
DETAIL_LENGTH_MM, MIRRORED_SHARE = 12.0, 0.6  # of the 1 mm of detail that the modes leave out
FACE_NOISES_MM, OTHER_NOISE_MM = (0.6, 1.1), 0.6
BEND_MM, LUMP_LENGTH_MM, LUMP_HEIGHTS_MM = 25.0, 29.0, (2.0, 5.0, 12.0)
OCCLUDED_MM, OUTLIER_MM = 18.0, 3.0  # from the mean face, and from the best face of the model
LEAST_CELLS = 30


def rough_log_odds(cloud: Floats, pose: Floats, fitting: float, share: float) -> float:
    """`log_odds` without the Bayes factor. The more of a face is seen, the more of it must be like one."""
    cells = cells_over(cloud, pose, CORE)
    seen = cells.shape[1] / CELLS
    if seen < LEAST_SEEN:
        return -np.inf
    fit = PER_FITTING * min(fitting, MOST_FITTING * seen) + PER_SHARE * share
    return float(BIAS + PER_LIKENESS * likeness(cells) + fit + PER_SEEN * seen)


def log_odds(cloud: Floats, pose: Floats, fitting: float, share: float) -> float:
    """`fitting` and `share` are what `alignment.refine` reported of the pose."""
    rough = rough_log_odds(cloud, pose, fitting, share)
    if rough < HOPELESS:
        return -np.inf
    return rough + PER_BAYES_FACTOR * _log_bayes_factor(cells_over(cloud, pose, CORE_AND_MOUTH).astype(np.float64))


def _log_bayes_factor(cells: Floats) -> float:
    cells = cells[:, np.abs(cells[0]) < OCCLUDED_MM]
    cells = cells[:, _on_skin(cells)]
    if cells.shape[1] < LEAST_CELLS:
        return 0.0
    gaps, x, y, z, facing = cells[:5]
    squared = (x[:, None] - x) ** 2 + (y[:, None] - y) ** 2

    shapes, to_mirrored = _face_shapes(cells), squared + 4 * x[:, None] * x
    detail, mirrored = (np.exp(-apart / (2 * DETAIL_LENGTH_MM**2)) for apart in (squared, to_mirrored))
    face = shapes.T @ shapes + (detail + MIRRORED_SHARE * mirrored) / (1 + MIRRORED_SHARE)
    as_face = max(_log_likelihood(gaps, face, noise) for noise in FACE_NOISES_MM)

    # Anything else is a quadric with lumps of Matérn 3/2 covariance. Like the gaps, it is taken along the normals.
    bends = BEND_MM * facing * np.array([(x / 50) ** i * ((y - 20) / 50) ** j for i in range(3) for j in range(3 - i)])
    reach = np.sqrt(3 * squared) / LUMP_LENGTH_MM
    quadric, lumps = bends.T @ bends, (1 + reach) * np.exp(-reach) * np.outer(facing, facing)
    heights = (z + BEND_MM) * facing  # a face lies about that far behind its tip
    return as_face - max(_log_likelihood(heights, quadric + mm**2 * lumps, OTHER_NOISE_MM) for mm in LUMP_HEIGHTS_MM)


def _face_shapes(cells: Floats) -> Floats:
    """(ways, cells): how a face may lie off the mean face, by one deviation in each way."""
    _, x, y, _, facing = cells[:5]
    nose = np.exp(-((x / 17) ** 2) - ((y - 6) / 26) ** 2)
    return np.vstack(
        [MODE_DEVIATIONS * cells[5:], facing * SHIFT_MM, facing * [TILT * x, TILT * y, FLATTER_NOSE_MM * nose]]
    )


def _on_skin(cells: Floats) -> Mask:
    """The cells that are not hair or glasses, by ridge regression with Geman-McClure's weights."""
    gaps, shapes = cells[0], _face_shapes(cells)
    weights = 1 / (1 + (gaps / 8) ** 2)
    for scale_mm in (4, 3, 3):
        weighted = shapes * weights
        misfit = gaps - np.linalg.solve(weighted @ shapes.T + 2 * np.eye(len(shapes)), weighted @ gaps) @ shapes
        weights = 1 / (1 + (misfit / scale_mm) ** 2) ** 2
    return np.asarray(np.abs(misfit) < OUTLIER_MM)


def _log_likelihood(values: Floats, covariance: Floats, noise_mm: float) -> float:
    """Up to a constant, with the covariance scaled as suits the values best."""
    root = np.linalg.cholesky(covariance + noise_mm**2 * np.eye(len(values)))
    whitened = solve_triangular(root, values, lower=True, check_finite=False)
    return float(-len(values) / 2 * np.log(np.mean(whitened**2) + 1e-12) - np.log(np.diag(root)).sum())
