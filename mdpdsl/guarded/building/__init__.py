"""From a network of guarded commands and a property to a model."""
