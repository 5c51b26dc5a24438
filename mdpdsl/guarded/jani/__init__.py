"""JANI: networks of automata, in JSON."""
