"""The stated limits. Input past one is refused before memory is spent on it."""

MAX_COLUMNS = 500
MAX_DESIGN_CELLS = 250_000_000
MAX_LINKS = 20_000_000
MAX_REPLICATES = 1_000_000
MAX_DELTAS = 100

# A sparse factor of a graph this dense is a dense matrix, so only small maps may have one.
MAX_SITES_WHEN_DENSE = 5_000
MAX_MEAN_NEIGHBOURS = 200
