import random

import pytest

import mdpdsl
from tests.guarded.random_programs import program, properties

stormpy = pytest.importorskip("stormpy")


@pytest.mark.parametrize("type", ["mdp", "dtmc", "ctmc"])
@pytest.mark.parametrize("seed", range(6))
def test_a_random_program_and_storms_jani_form_of_it_have_storms_exact_values(tmp_path, seed, type):
    path, converted = tmp_path / "m.prism", tmp_path / "m.jani"
    path.write_text(program(seed, type))
    theirs = stormpy.parse_prism_program(str(path), prism_compatibility=True, simplify=False)
    built = stormpy.build_model[stormpy.Rational](theirs, stormpy.parse_properties(";".join(properties(type)), theirs))
    # PRISM pays a state's reward in a deadlock too, and Storm does not.
    has_deadlock = bool(list(built.labeling.get_states("deadlock")))
    texts = [text for text in properties(type) if not (has_deadlock and text[0] == "R" and "F" not in text)]
    texts = random.Random(seed).sample(texts, 3)
    formulas = stormpy.parse_properties(";".join(texts), theirs)
    stormpy.io.export_jani_to_file(str(converted), *theirs.to_jani(formulas, all_variables_global=seed % 2 == 0))
    for number, (text, formula) in enumerate(zip(texts, formulas, strict=True), 1):
        expected = str(stormpy.model_checking(built, formula)[built.initial_states[0]]).split()[0]
        expected = {"inf": "oo", "100000000000": "oo"}.get(expected, expected)
        assert str(mdpdsl.solve(path, "exact", property=text).value()) == expected, text
        assert str(mdpdsl.solve(converted, "exact", property=number).value()) == expected, text
