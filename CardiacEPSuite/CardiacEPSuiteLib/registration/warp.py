"""The smooth deformation that follows the rigid fit.

A map is built over many beats by a catheter that tents the wall, so it is larger than the scan and differs in shape.
The deformation is a Gaussian process: a broad part for size and proportion, and a narrower one for the veins.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits

from CardiacEPCore.arrays import FloatArray
from CardiacEPCore.progress import Progress, silent
from CardiacEPSuiteLib.registration.icp import Pairs, Wall

WIDTHS_MM = (50.0, 16.0)
SIZES_MM = (6.0, 3.0)
"""The usual displacement by each part."""
_CENTRES = 130
_POINTS = 1500
_WALL_STIFFNESS = 40.0
"""All the wall's points together weigh as much as this many independent ones, each good to a millimetre."""
_LANDMARK_MM = 2.5
_SCALES_MM = np.geomspace(12, 4, 10)


def _kernel(points: FloatArray, centres: FloatArray) -> FloatArray:
    squared = cdist(points, centres, "sqeuclidean")
    broad, narrow = (
        size**2 * np.exp(squared / (-2 * width**2)) for width, size in zip(WIDTHS_MM, SIZES_MM, strict=True)
    )
    return broad + narrow


@dataclass(frozen=True, eq=False)
class Warp:
    """A displacement in the image's frame, as a weighted sum of kernels round (k, 3) centres."""

    centres: FloatArray
    weights: FloatArray

    @classmethod
    def from_rows(cls, rows: Any = ()) -> "Warp":
        table = np.array(rows, float).reshape(-1, 6)
        return cls(table[:, :3], table[:, 3:])

    def rows(self) -> list[list[float]]:
        return np.hstack([self.centres, self.weights]).tolist()

    def __call__(self, points: FloatArray) -> FloatArray:
        """Move (n, 3) points that the rigid transform has already brought to the image."""
        batches = np.array_split(points, 1 + len(points) // 500)
        return points + np.vstack([_kernel(batch, self.centres) @ self.weights for batch in batches])

    def undo(self, points: FloatArray) -> FloatArray:
        """Return the (n, 3) points that are moved to these."""
        found = points
        for _ in range(40):
            found = found + 0.6 * (points - self(found))
        return found


NO_WARP = Warp.from_rows()


def _spread(points: FloatArray, count: int) -> FloatArray:
    """Choose points that are far from each other."""
    distance, chosen = np.full(len(points), np.inf), [0]
    while len(chosen) < count:
        distance = np.minimum(distance, np.linalg.norm(points - points[chosen[-1]], axis=1))
        chosen.append(int(distance.argmax()))
    return points[chosen]


def fit_warp(points: FloatArray, wall: Wall, landmarks: Pairs | None = None, progress: Progress = silent) -> Warp:
    """Bring points of the rigidly moved map onto the wall, and each landmark to its partner."""
    centres = _spread(points, _CENTRES)
    prior = linalg.cholesky(_kernel(centres, centres) + 1e-3 * np.eye(_CENTRES), lower=True)

    def features(at: FloatArray) -> FloatArray:
        return linalg.solve_triangular(prior, _kernel(at, centres).T, lower=True).T

    marks, targets = landmarks or (np.empty((0, 3)), np.empty((0, 3)))
    basis, mark_basis, coefficients = features(points), features(marks), np.zeros((_CENTRES, 3))
    # Threads only slow matrices this small down.
    with threadpool_limits(1):
        for step, scale in enumerate(_SCALES_MM):
            progress(step / len(_SCALES_MM), "Fitting the map's shape to the image")
            moved = points + basis @ coefficients
            own, partner, weights = _matches(moved, wall, scale)
            normals, root = wall.normals[partner], np.sqrt(weights * _WALL_STIFFNESS / _POINTS)
            rows = (basis[own, :, None] * (normals * root[:, None])[:, None]).reshape(len(own), -1)
            wanted = np.einsum("px,px->p", wall.points[partner] - points[own], normals) * root
            # An ostium that one modality has cut elsewhere counts for less.
            missed = np.linalg.norm(marks + mark_basis @ coefficients - targets, axis=1)
            pulled = mark_basis.T / (_LANDMARK_MM**2 * (1 + (missed / (3 * scale)) ** 2))
            matrix = rows.T @ rows + np.kron(pulled @ mark_basis + np.eye(_CENTRES), np.eye(3))
            forces = rows.T @ wanted + (pulled @ (targets - marks)).ravel()
            coefficients = linalg.solve(matrix, forces, assume_a="pos").reshape(-1, 3)
    return Warp(centres, linalg.solve_triangular(prior.T, coefficients))


def _matches(moved: FloatArray, wall: Wall, scale_mm: float) -> tuple[Any, Any, FloatArray]:
    """Pair the map's points with the wall's, from both sides. Return the two indices, and a weight for each pair."""
    some = np.arange(_POINTS)
    own = np.r_[some, KDTree(moved).query(wall.points[some])[1]]
    partner = np.r_[wall.nearest(moved[some]), some]
    offsets = wall.points[partner] - moved[own]
    squared = np.square(offsets).sum(axis=1)
    # Where one surface lacks a part, the nearest point is on its rim, and lies along the wall, not across it.
    along = squared - np.einsum("px,px->p", offsets, wall.normals[partner]) ** 2
    return own, partner, (1 + squared / scale_mm**2) ** -2 * np.exp(-along / (scale_mm / 2 + 2) ** 2)
