"""PRISM's properties, alone or in a file. They may be asked of a JANI model too."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from mdpdsl.core.diagnostics import Source, SpecError, did_you_mean
from mdpdsl.guarded.network import Network, Rewards
from mdpdsl.guarded.prism.parser import Passage, Tree
from mdpdsl.guarded.prism.program import define
from mdpdsl.guarded.properties import (
    ListedProperty,
    Objective,
    Property,
    check_fold,
    step_bound,
    threshold,
    unsupported,
)
from mdpdsl.guarded.terms import BOOLEAN, Term, literal, operation
from mdpdsl.language.syntax import Place

_TOKEN = re.compile(r'//.*|"[^"\n]*"|\w+|\S')
_QUOTED = re.compile(r'//.*|"[^"\n]*"')
_OPERATOR = r"\b(?:[PRST]|LRA)(?:min|max)?\s*(?:\{[^}]*\}\s*(?:min|max)?\s*)?(?:=\s*\?|[<>][^\[\]]*)\s*\["
# What a property that the grammar does not take may be, by the first pattern that it has.
_BEYOND = {
    "games": r"<<|\b[PR](?:min|max){2}",
    "multi-objective properties": r"\bmulti\s*\(",
    "quantiles": r"\bquantile\s*\(",
    "bounds on rewards": r"\b[FGUC]\s*(?:\^\s*)?\{",
    "conditional probabilities": r"\|\|",
    "the quantifiers A and E": r"\b[AE]\s*\[",
    "properties within properties": rf"(?s){_OPERATOR}.*{_OPERATOR}",
    "LTL formulas": r"(?s)\b[FGXU]\b.*\b[FGXU]\b|\[.*[^\[\s]\s*\b[FGXWR]\b",
    "expressions around a property": rf"[-+*/&|!>(]\s*{_OPERATOR}|\]\s*[-+*/&|=<>]",
}


def read_properties(source: Source, network: Network) -> list[ListedProperty]:
    """The properties of a file. Its constants, formulas and labels join the model's."""
    listed = []
    for at in _statements(source):
        if re.match(r"(const|formula|label)\b", at.text):
            text = Passage(at, "program")
            define(text, text.tree.children[0], network.names)
        elif written := at.text.removesuffix(";").rstrip():
            named = re.match(r'"([^"\n]*)"\s*:\s*', written)
            at = Place(source, at.start + (named.end() if named else 0), at.start + len(written))
            listed.append(written_property(at, network, named and named[1]))
    return listed


def written_property(at: Place, network: Network, name: str | None = None) -> ListedProperty:
    text = " ".join(_QUOTED.sub(lambda match: match[0] if match[0][0] == '"' else "", at.text).split())
    return ListedProperty(at, name, text, partial(_read, at, network))


def _statements(source: Source) -> Iterator[Place]:
    """Each ends at a semicolon, or where a line ends after its last bracket and the next does not carry on."""
    text, start, end, depth = source.text, None, 0, 0
    for match in _TOKEN.finditer(text):
        if (token := match[0]).startswith("//"):
            continue
        is_new_line = depth == 0 and text[end - 1] in "])" and "\n" in text[end : match.start()]
        if start is not None and is_new_line and (token[0].isalpha() or token[0] == '"' or token == "<"):
            yield Place(source, start, end)
            start = None
        start, end = match.start() if start is None else start, match.end()
        depth += (token in "([{") - (token in ")]}")
        if token == ";":
            yield Place(source, start, end)
            start, depth = None, 0
    if start is not None:
        yield Place(source, start, end)


def _read(at: Place, network: Network) -> Property:
    try:
        text = Passage(at, "property")
    except SpecError:
        bare = _QUOTED.sub(lambda match: '""' if match[0][0] == '"' else "", at.text)
        for feature, pattern in _BEYOND.items():
            if re.search(pattern, bare[:2000]):
                raise unsupported(at, feature) from None
        raise
    return _PrismProperties(text, network).property(text.tree.children[-1])


class _PrismProperties:
    def __init__(self, text: Passage, network: Network) -> None:
        self.text, self.at, self.network = text, text.at, network

    def property(self, tree: Tree) -> Property:
        if tree.data == "filter":
            fold, operator, states = tree.children
            found = replace(self.property(operator), fold=str(fold), over=self._states(states))
            return check_fold(self.text.place(fold), found)
        operator, structure, extreme, relation, path, old_filter = tree.children
        letter, extremes = operator.removesuffix("min").removesuffix("max"), {operator[-3:], extreme} & {"min", "max"}
        bound = None
        if relation.data == "threshold":
            symbol, value = relation.children
            bound = threshold(str(symbol), self._term(value), is_probability=letter in "PS")
            extremes = extremes or {"min" if symbol[0] == ">" else "max"}  # it must hold under every policy
        if len(extremes) > 1 or (not extremes and self.network.type == "mdp"):
            help = f"write {letter}min=? or {letter}max=?"
            raise self.text.place(operator).error(
                "the value in an MDP depends on the policy, so choose min or max", help
            )
        if structure is not None and letter != "R":
            raise self.text.place(structure).error("only R names a reward structure")
        objective = self._objective(letter, structure, path)
        found = Property(replace(objective, minimize=extremes == {"min"}), bound)
        if old_filter is None:
            return found
        states, *folds = old_filter.children
        fold = "range" if len(folds) > 1 else str(folds[0]) if folds else "forall" if bound else "state"
        return check_fold(self.at, replace(found, fold=fold, over=self._states(states)))

    def _objective(self, letter: str, structure: Tree | None, path: Tree) -> Objective:
        kind, parts, true, one = path.data, path.children, literal(self.at, True), literal(self.at, 1)
        if letter in ("S", "LRA") and kind == "holding":
            share = operation(self.at, "?", self._condition(parts[0]), one, literal(self.at, 0))
            return Objective("average", rewards=Rewards(share))
        if letter == "P" and kind == "next":
            return Objective("until", true, self._condition(parts[0]), first_step=1, last_step=1)
        if letter == "P" and kind in ("eventually", "always", "until"):
            first, last = self._steps(parts[-2])
            hold, goal = self._condition(parts[0]) if kind == "until" else true, self._condition(parts[-1])
            if kind == "always":
                return Objective("always", goal, first_step=first, last_step=last)
            return Objective("until", hold, goal, first_step=first, last_step=last)
        if letter in "RT" and kind == "eventually" and parts[0] is None:
            rewards = Rewards(one) if letter == "T" else self._rewards(structure)
            return Objective("reach", goal=self._condition(parts[1]), rewards=rewards)
        if letter == "R" and kind == "long_run":
            return Objective("average", rewards=self._rewards(structure))
        if letter == "R" and kind == "cumulative" and (parts[0] is None or parts[0].children[0] in ("<", "<=")):
            return Objective("total", rewards=self._rewards(structure), last_step=self._steps(parts[0])[1])
        if letter == "R" and kind == "holding" and re.match(r"I\s*=", self.text.place(path).text):
            raise unsupported(self.at, "instantaneous rewards (I=t)")
        forms = {"P": "F, G, X or U", "R": "F goal, C, C<=k or S", "T": "F goal"}.get(
            letter, "a condition on the state"
        )
        raise self.at.error(f"between its brackets, {letter} takes {forms}")

    def _steps(self, bound: Tree | None) -> tuple[int, int | None]:
        if bound is None:
            return 0, None
        if self.network.type == "ctmc":
            raise unsupported(self.at, "bounds in real time")
        symbol, *ends = bound.children
        if symbol == "[":
            return step_bound(self._term(ends[0])), step_bound(self._term(ends[2]))
        steps = step_bound(self._term(ends[0]), {"<": -1, ">": 1}.get(symbol, 0))
        return (0 if symbol[0] == "<" else steps), (None if symbol[0] == ">" else steps)

    def _rewards(self, structure: Tree | None) -> Rewards:
        known = self.network.rewards
        at = self.at if structure is None else self.text.place(structure)
        if re.fullmatch(r'"[^"]*"', at.text):
            name = at.text[1:-1]
        else:
            number = 1 if structure is None else self._term(structure).integer()
            name = list(known)[number - 1] if 1 <= number <= len(known) else str(number)
        if name not in known:
            listed = f"the model has {', '.join(known)}" if known else "T counts steps, and needs none"
            raise at.error(f"there is no reward structure {name}", did_you_mean(name, known) or listed)
        return known[name]()

    def _states(self, tree: Tree | None) -> Term | None:
        if tree is None:
            return literal(self.at, True)
        return None if self.text.place(tree).text == '"init"' else self._condition(tree)

    def _condition(self, tree: Tree) -> Term:
        return self._term(tree).expect(BOOLEAN)

    def _term(self, tree: Tree) -> Term:
        return self.text.term(tree, self._name)

    def _name(self, at: Place, name: str) -> Term:
        """A transient variable of a JANI model serves as a label."""
        return self.network.names.term(
            at, name[1:-1] if name[1:-1] in self.network.transients and name[0] == '"' else name
        )
