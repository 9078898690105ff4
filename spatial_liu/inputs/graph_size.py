"""The limits on a neighbour graph."""

from spatial_liu.errors import InputError
from spatial_liu.limits import MAX_LINKS, MAX_MEAN_NEIGHBOURS, MAX_SITES_WHEN_DENSE


def check_graph_size(sites: int, entries: int, fix: str = "Keep only near neighbours.") -> None:
    """Refuse a graph past the limits. `entries` counts each link from both of its ends."""
    if entries > 2 * MAX_LINKS:
        raise InputError(f"The weights are past the limit of {MAX_LINKS:,} links. {fix}")
    if sites > MAX_SITES_WHEN_DENSE and entries > MAX_MEAN_NEIGHBOURS * sites:
        raise InputError(
            f"The weights are too dense: above {MAX_SITES_WHEN_DENSE:,} sites the limit is "
            f"{MAX_MEAN_NEIGHBOURS} neighbours a site on average. {fix}"
        )
