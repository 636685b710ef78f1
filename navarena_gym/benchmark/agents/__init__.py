"""What an agent is, how one is loaded, and how it is called."""
