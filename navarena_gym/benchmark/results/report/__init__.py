"""The pages that a run and a comparison are read in. Each is one file, with only pictures beside it."""
