"""Houses made by code: a floor plan, furniture and small objects, each from a seed of its own."""
