"""The language once more, a state and a path at a time, in Python's own fractions. It shares only the parser."""

import math
import operator
from collections import defaultdict
from fractions import Fraction
from itertools import product

from mdpdsl.core.diagnostics import Source
from mdpdsl.language import syntax
from mdpdsl.language.parser import parse


class Refused(Exception):
    pass


class Table(list):
    """Pairs of an outcome and its probability."""


def at(items, index):
    if isinstance(items, Table):
        return dict(items)[index]
    if index != int(index) or index < 0:
        raise IndexError
    return items[int(index)]


def clamp(x, low, high):
    if low > high:
        raise ValueError
    return max(low, min(x, high))


def span(low, high):
    if low != int(low) or high != int(high):
        raise ValueError
    return tuple(range(int(low), int(high) + 1))


def uniform(items):
    share = Fraction(1, len(items))
    return Table((item, share) for item in items)


OPERATORS = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "//": operator.floordiv,
    "%": operator.mod,
    "/": lambda a, b: Fraction(a) / b,
    "**": lambda a, b: Fraction(a) ** b,
    "[]": at,
    "..": span,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "in": lambda a, b: a in b,
    "not in": lambda a, b: a not in b,
}
FUNCTIONS = {
    "min": min,
    "max": max,
    "abs": abs,
    "len": len,
    "sum": sum,
    "prod": math.prod,
    "any": any,
    "all": all,
    "floor": math.floor,
    "ceil": math.ceil,
    "clamp": clamp,
    "uniform": uniform,
    "sorted": lambda items: tuple(sorted(items)),
    "round": lambda x: int(abs(x) + Fraction(1, 2)) * (1 if x > 0 else -1),
    "bernoulli": lambda p: Table([(True, p), (False, 1 - p)]),
    "binomial": lambda n, p: Table((k, math.comb(int(n), k) * p**k * (1 - p) ** (n - k)) for k in span(0, n)),
    "geometric": lambda p, max: Table((k, (1 - p) ** (k - 1) * (p if k < max else 1)) for k in range(1, max + 1)),
}


def spelt(value):
    return str(value).lower() if isinstance(value, bool) else str(value)


class Naive:
    def __init__(self, text):
        self.statements = parse(Source("naive", text))
        self.definitions = {item.name: item for item in self.all(syntax.Definition)}
        self.settings = {item.keyword: item.value for item in self.all(syntax.Setting)}
        self.sign = -1 if "minimize" in self.settings else 1
        self.domains = {}
        for variable in self.all(syntax.StateVariable):
            domain = self.value(variable.domain, {})
            self.domains[variable.name] = (
                tuple(product(domain, repeat=variable.length.value)) if variable.length else domain
            )

    def all(self, kind):
        return [statement for statement in self.statements if isinstance(statement, kind)]

    def value(self, node, names):
        match node:
            case syntax.Literal(value=str() | int()):
                return node.value
            case syntax.Literal():
                return Fraction(str(node.value))
            case syntax.Name(name=name) if name in names:
                return names[name]
            case syntax.Name(name=name):
                constant = self.definitions.get(name)
                return self.value(constant.value, {}) if constant else (False, True) if name == "bool" else name
            case syntax.Unary(operators=[symbol], operands=[operand]):
                x = self.value(operand, names)
                return not x if symbol == "not" else OPERATORS[symbol](0, x)
            case syntax.Binary():
                result = self.value(node.operands[0], names)
                for symbol, operand in zip(node.operators, node.operands[1:], strict=True):
                    result = OPERATORS[symbol](result, self.value(operand, names))
                return result
            case syntax.Compare():
                links = zip(node.operators, node.operands, node.operands[1:], strict=False)
                return all(OPERATORS[symbol](self.value(a, names), self.value(b, names)) for symbol, a, b in links)
            case syntax.Logic():
                return (all if node.operators[0] == "and" else any)(self.value(x, names) for x in node.operands)
            case syntax.Conditional():
                for value, test in zip(node.operands[::2], node.operands[1::2], strict=False):
                    if self.value(test, names):
                        return self.value(value, names)
                return self.value(node.operands[-1], names)
            case syntax.Call(name="any" | "all", arguments=[syntax.Collection(generators=[_, *_]) as inner]):
                turns = self.turns(inner.generators, names)
                return FUNCTIONS[node.name](self.value(inner.items[0], turn) for turn in turns)
            case syntax.Call():
                arguments = [self.value(argument, names) for argument in node.arguments]
                if function := self.definitions.get(node.name):
                    return self.value(
                        function.value, names["#"] | dict(zip(function.parameters, arguments, strict=True))
                    )
                return FUNCTIONS[node.name](*arguments, **{k.name: self.value(k.value, names) for k in node.keywords})
            case syntax.Collection(kind="table"):
                turns = self.turns(node.generators, names)
                pairs = [
                    (k, self.value(v, turn), turn)
                    for turn in turns
                    for k, v in zip(node.items, node.values, strict=True)
                ]
                if any(share == "rest" for _, share, _ in pairs):
                    rest = 1 - sum(share for _, share, _ in pairs if share != "rest")
                    pairs = [(key, rest if share == "rest" else share, turn) for key, share, turn in pairs]
                return Table((self.value(key, turn), share) for key, share, turn in pairs if share != 0)
        items = [self.value(item, turn) for turn in self.turns(node.generators, names) for item in node.items]
        return tuple(items if node.kind == "list" else dict.fromkeys(items))

    def turns(self, generators, names):
        if not generators:
            yield names
            return
        for item in self.value(generators[0].domain, names):
            inner = self.assigned(generators[0].target, item, names)
            if all(self.value(test, inner) for test in generators[0].conditions):
                yield from self.turns(generators[1:], inner)

    def assigned(self, target, value, names):
        if not target.name:
            for part, item in zip(target.targets, value, strict=True):
                names = self.assigned(part, item, names)
            return names
        if target.index:
            items, index = list(names[target.name]), self.value(target.index, names)
            at(items, index)
            items[int(index)] = value
            value = tuple(items)
        return names | {target.name: value}

    def run(self, steps, names, chance):
        """Each way through some statements: its names, and its probability."""
        if not steps or "#stopped" in names:
            yield names, chance
            return
        step, later = steps[0], steps[1:]
        match step:
            case syntax.Assignment(operator="~"):
                table = self.value(step.value, names)
                table = table if isinstance(table, Table) else list(enumerate(table))
                if sum(share for _, share in table) != 1 or any(share < 0 for _, share in table):
                    raise Refused
                for outcome, share in table:
                    if share:
                        yield from self.run(later, self.assigned(step.target, outcome, names), chance * share)
                return
            case syntax.Assignment():
                value = self.value(step.value, names)
                if step.operator != "=":
                    value = OPERATORS[step.operator[0]](names[step.target.name], value)
                names = self.assigned(step.target, value, names)
            case syntax.Reward() if not step.guard or self.value(step.guard, names):
                names = names | {"#reward": names["#reward"] + self.value(step.value, names) * (-1) ** step.is_cost}
            case syntax.Stop() if not step.guard or self.value(step.guard, names):
                names = names | {"#stopped": True}
            case syntax.Branch():
                chosen = next((k for k, test in enumerate(step.conditions) if self.value(test, names)), -1)
                later = [*step.blocks[chosen], *later]
            case syntax.Loop():
                turns = (syntax.Literal(step.at, item) for item in self.value(step.domain, names))
                later = [
                    *(s for t in turns for s in (syntax.Assignment(step.at, step.target, "=", t), *step.body)),
                    *later,
                ]
        yield from self.run(later, names, chance)

    def names(self, state, stage=0):
        names = dict(zip(self.domains, state, strict=True)) | {"stage": stage}
        names["#"] = names
        return names

    def is_state(self, state):
        inside = all(value in domain for value, domain in zip(state, self.domains.values(), strict=True))
        return inside and not ("exclude" in self.settings and self.value(self.settings["exclude"], self.names(state)))

    def terminal_value(self, names):
        for line in self.all(syntax.Terminal):
            if self.value(line.guard, names):
                return self.sign * self.value(line.value, names) if line.value else 0
        return None

    def choices(self, state, stage):
        """{action: {(successor or None, reward): probability}}."""
        current, found = self.names(state, stage), {}
        if (value := self.terminal_value(current)) is not None:
            return {None: {(None, value): 1}}
        for action in self.all(syntax.Action):
            parameters = [
                syntax.Generator(p.at, syntax.AssignTarget(p.at, p.name), p.value, ()) for p in action.parameters
            ]
            for names in self.turns(parameters, current):
                if not action.guard or self.value(action.guard, names):
                    arguments = ", ".join(spelt(names[parameter.name]) for parameter in action.parameters)
                    name = f"{action.name}({arguments})" if arguments else action.name
                    if name in found:
                        raise Refused
                    found[name] = self.outcomes(action, names, current)
        if not found:
            raise Refused
        return found

    def outcomes(self, action, names, current):
        found, primed = defaultdict(Fraction), {name + "'": current[name] for name in self.domains}
        for end, chance in self.run(action.body, names | primed | {"#reward": 0}, Fraction(1)):
            successor = None if "#stopped" in end else tuple(end[name] for name in primed)
            if successor and not self.is_state(successor):
                raise Refused
            visible = current | {name: end[name] for name in (*primed, "#reward")}
            ((paid, _),) = self.run(self.all(syntax.Reward), visible, 1)
            found[successor, paid["#reward"]] += chance
        return dict(found)

    def stages(self):
        """For each stage, the choices of each state that exists then. At the horizon, only its value."""
        try:
            return self._stages()
        except (ArithmeticError, LookupError, ValueError) as error:
            raise Refused from error

    def _stages(self):
        every = [state for state in product(*self.domains.values()) if self.is_state(state)]
        is_searched, stages = "reachable" in self.settings, []
        if not every or (is_searched and self.value(self.settings["start"], {}) not in every):
            raise Refused
        states = [self.value(self.settings["start"], {})] if is_searched else every
        if "horizon" not in self.settings:
            found = {}
            for state in states:
                if state not in found:
                    found[state] = self.choices(state, 0)
                    states += successors({state: found[state]}) if is_searched else []
            return [found]
        for stage in range(horizon := self.value(self.settings["horizon"], {})):
            stages.append({state: self.choices(state, stage) for state in states})
            states = successors(stages[-1]) if is_searched else every
        last = {state: self.names(state, horizon) for state in states}
        return [*stages, {state: {None: {(None, self.final(names)): 1}} for state, names in last.items()}]

    def final(self, names):
        value = self.terminal_value(names)
        return self.sign * self.value(self.settings["final"], names) if value is None else value


def successors(stage):
    return list({state for choices in stage.values() for ends in choices.values() for state, _ in ends if state})
