"""The Bellman backup, and the graphs and linear systems that every method is made of."""
