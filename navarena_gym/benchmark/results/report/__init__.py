"""The pages that a run and a comparison are read in. Each is one file with nothing to fetch."""
