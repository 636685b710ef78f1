"""Scenes as Habitat's datasets lay them out: dataset configs, composed scenes and annotations."""
