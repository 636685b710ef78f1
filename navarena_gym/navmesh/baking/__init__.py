"""Bakes a navmesh from triangles."""
