"""Where a Markov chain goes: its visits, and its long run."""
