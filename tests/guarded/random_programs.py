"""Small random PRISM programs, with a list of properties that covers every kind."""

import random


def program(seed, type):
    draw = random.Random(seed)
    variables = {"g": 2, "x0": 2, "b0": None, "x1": 3, "x2": 1}  # the upper bound; None for a bool
    numbers = [name for name, top in variables.items() if top]

    def number(depth=2):
        if depth == 0 or draw.random() < 0.4:
            return draw.choice([*numbers, "1", "2", "K"])
        a, b = number(depth - 1), number(depth - 1)
        forms = [f"({a}+{b})", f"{a}*{b}", f"max({a}-{b},0)", f"min({a},{b})", f"floor({a}/2)", f"mod({a},2)"]
        return draw.choice([*forms, f"({condition(0)} ? {a} : {b})"])

    def condition(depth=1):
        if depth == 0 or draw.random() < 0.5:
            test = f"{draw.choice(numbers)}{draw.choice(['=', '!=', '<', '<=', '>', '>='])}{number(depth)}"
            return draw.choice([test, test, test, "b0", "low"])
        a, b = condition(depth - 1), condition(depth - 1)
        return draw.choice([f"{a} & {b}", f"({a} | {b})", f"!({a})", f"({a} => {b})"])

    def update(names):
        values = {
            name: f"({condition()})" if variables[name] is None else f"mod({number(1)}+1,{variables[name] + 1})"
            for name in draw.sample(names, draw.randint(1, len(names)))
        }
        return " & ".join(f"({name}'={value})" for name, value in values.items())

    def command(own, label):
        names = own if label else [*own, "g"]
        weights = draw.choice([["1"], ["1/3", "2/3"], ["0.2", "0.3", "0.5"], ["x1/3", "1-x1/3"]])
        weights = [f"({weight})*(1+g)" for weight in weights] if type == "ctmc" else weights
        return f"  [{label}] {condition()} -> {' + '.join(f'{weight} : {update(names)}' for weight in weights)};"

    lines = [type, "const int K = 2;", "formula low = x0+x1<K;", "global g : [0..2] init 1;"]
    for k, own in enumerate([["x0", "b0"], ["x1"], ["x2"]]):
        declarations = [f"  {name} : {f'[0..{variables[name]}]' if variables[name] else 'bool'};" for name in own]
        labels = ["", "ab"[k % 2], *draw.choices(["", "a", "b"], k=draw.randint(0, 2))]
        lines += [f"module m{k}", *declarations, *(command(own, label) for label in labels), "endmodule"]
    lines += [f'label "goal" = x1={draw.randint(1, 3)} & {condition(0)};', f'label "safe" = g!=0 | {condition(0)};']
    items = [f"{condition()} : {number(1)};", f"[a] {condition()} : 2;", f"[b] true : {number(1)}/4;"]
    return "\n".join([*lines, 'rewards "r"', *draw.sample(items, 2), "endrewards"])


def properties(type):
    paths = ['F "goal"', '"safe" U "goal"', 'G "safe"']
    rewards = ['F "goal"']
    if type != "ctmc":
        paths += ['F<=3 "goal"', '"safe" U<4 "goal"', 'X "goal"']
        rewards += ["C<=4"]
    sides = ["min", "max"] if type == "mdp" else [""]
    asked = [f"P{side}=? [ {path} ]" for side in sides for path in paths]
    asked += [f'R{{"r"}}{side}=? [ {path} ]' for side in sides for path in rewards]
    asked += [f'T{side}=? [ F "goal" ]' for side in sides]
    if type != "mdp":  # on some of these MDPs, Storm's iteration for a long-run mean does not end
        asked += ['R{"r"}=? [ S ]', 'S=? [ "safe" ]']
    return asked + [f"P{bound} [ {path} ]" for bound in (">=1", ">0", "<1", "<=0.5") for path in paths[1:3]]
