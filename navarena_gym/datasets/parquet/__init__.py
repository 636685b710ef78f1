"""NavArena's Parquet datasets."""
