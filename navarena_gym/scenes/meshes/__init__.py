"""Triangle meshes: their readers and writer, and a mesh file as a scene."""
