"""The CPU renderer for triangle meshes."""
