"""What an agent walks through: meshes, scene files and their cache."""
