"""Help while a spec is typed: one analysis, for the language server and the playground."""
