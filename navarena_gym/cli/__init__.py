"""The navarena command."""
