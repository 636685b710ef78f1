"""The action spaces."""

# In a vector of discrete actions: this environment takes no step. It is PyTorch's index for padding, and unlike -1 it
# is no likely slip.
WAIT = -100
