"""As much of Magnum's mathematics as Habitat's navigation interface uses. Values are `float32`, as they are there."""
