"""`features.NavigationFeatures`, which every zip of Stable-Baselines3 from `navarena train` names by this path."""
