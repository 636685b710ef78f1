"""`habitat_sim.utils`."""
