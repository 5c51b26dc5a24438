"""A model as a table: its `headings` or a `matrix` give `rows` of outcomes, which `reading` makes a model of."""
