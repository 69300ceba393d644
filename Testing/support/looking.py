"""What a view's render window holds, in the application or in its stand-in."""

import numpy as np


def _has_colours(bar):
    table = bar.GetLookupTable()
    return any(any(table.GetTableValue(index)[:3]) for index in range(table.GetNumberOfTableValues()))


def legend_titles(window):
    """A legend whose bar is all black does not count."""
    bars = [p for renderer in window.GetRenderers() for p in renderer.GetViewProps() if p.IsA("vtkScalarBarActor")]
    return [" ".join(bar.GetTitle().split()) for bar in bars if bar.GetVisibility() and _has_colours(bar)]


def has_all_in_depth(window):
    """Whether the view has shapes, and all lie between the nearest and the furthest that its camera draws."""
    renderer = window.GetRenderers().GetFirstRenderer()
    camera, bounds = renderer.GetActiveCamera(), np.reshape(renderer.ComputeVisiblePropBounds(), (3, 2))
    corners = np.array(np.meshgrid(*bounds)).reshape(3, -1).T
    depths = (corners - camera.GetPosition()) @ camera.GetDirectionOfProjection()
    near, far = camera.GetClippingRange()
    return bool((bounds[:, 0] < bounds[:, 1]).all() and near <= depths.min() and depths.max() <= far)
