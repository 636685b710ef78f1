"""The walkable surface: its file format and the queries that move agents on it."""
