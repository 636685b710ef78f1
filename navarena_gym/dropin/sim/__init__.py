"""The navigation interface of habitat-sim. `navarena_gym.dropin.contents` gives each thing its Habitat name."""
