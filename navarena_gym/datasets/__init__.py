"""Episodes, the readers of their files, and finding the data."""
