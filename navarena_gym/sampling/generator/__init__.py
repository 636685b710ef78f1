"""Episodes for any scene, as NavArena's dictionaries, whose frame has Z up."""
