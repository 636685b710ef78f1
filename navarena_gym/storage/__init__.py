"""Files on disk: atomic writes, locks, caches, JSON and YAML."""
