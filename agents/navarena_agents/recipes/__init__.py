"""The training recipes that `navarena train` finds by name."""
