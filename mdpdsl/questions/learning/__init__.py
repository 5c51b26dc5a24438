"""Learning from given episodes, update by update, as on paper."""
