"""The inner loop of the search, which looks terms up in tables, and numbers states and amounts by hashing.

It does no arithmetic on amounts. It notes each distinct sum or product of two codes as a node, and node k has the code
2k + 1; their exact values are worked out afterwards.
"""

import numpy as np

from mdpdsl.core.arrays import Ints
from mdpdsl.numerics.jit import inlined, kernel

ZERO, ONE = 0, 2  # the codes of these amounts
SUM, PRODUCT = 0, 1
HALTED = -1  # the command of a state that is not expanded

# The places in `tally`. The first four count the rows in use, and the next two do so up to the last finished state.
STATES, NODES, CHOICES, OUTCOMES, KEPT_CHOICES, KEPT_OUTCOMES, IS_FULL, IS_MERGED, FAILURE = range(9)
NO_FAILURE = -1
# The columns of `choices`, and of `outcomes`.
OWNER, COMMAND, FIRST_OUTCOME, REWARD = range(4)
SUCCESSOR, WEIGHT = range(2)


@inlined
def _find(rows: Ints, buckets: Ints, row: int, width: int) -> int:
    """The first row that is equal to this one. A bucket holds a row's number plus 1."""
    code = 0
    for k in range(width):
        code = (code ^ rows[row, k]) * 0x2545F4914F6CDD1D
        code ^= code >> 32
    while True:
        code &= len(buckets) - 1
        if buckets[code] == 0:
            buckets[code] = row + 1
            return row
        other, k = int(buckets[code]) - 1, 0
        while k < width and rows[other, k] == rows[row, k]:
            k += 1
        if k == width:
            return other
        code += 1


@kernel
def index_rows(rows: Ints, buckets: Ints, count: int, width: int) -> None:
    for row in range(count):
        _find(rows, buckets, row, width)


@kernel
def expand(
    first: int,
    last: int,
    is_chain: bool,
    layout: Ints,
    lookups: Ints,
    strides: Ints,
    entries: Ints,
    step_start: Ints,
    part_start: Ints,
    commands: Ints,
    destinations: Ints,
    keys: Ints,
    key_buckets: Ints,
    nodes: Ints,
    node_buckets: Ints,
    choices: Ints,
    outcomes: Ints,
    tally: Ints,
) -> int:
    """Add the choices of the states from `first`, and give the first that is left: `last`, unless something is amiss.

    A step owns parts, and a part commands. A command is the range of its guard's lookups and that of its destinations,
    and a destination the range of its lookups: weight, reward, then updates. Where the first step is enabled the
    search halts, and the last is taken only if no other is. In a chain, all that is enabled makes one choice.
    A row of `keys` ends with the last outcome that led to the state.
    """
    width, depth = keys.shape[1] - 1, int(np.max(step_start[1:] - step_start[:-1]))
    positions = np.zeros(len(layout) + 1, np.int64)
    enabled, enabled_start = np.zeros(len(commands), np.int64), np.zeros(depth + 1, np.int64)
    picked, cursor = np.zeros(depth, np.int64), np.zeros(depth, np.int64)
    trail = np.zeros((depth + 1, width + 2), np.int64)  # the key, the weight and the reward before each part

    def look(lookup: int) -> int:
        index = lookups[lookup, 0]
        for k in range(lookups[lookup, 1], lookups[lookup, 2]):
            index += positions[strides[k, 0]] * strides[k, 1]
        entry: int = entries[index]
        if entry < 0:
            if tally[FAILURE] == NO_FAILURE:
                tally[FAILURE] = lookup
            return 0
        return entry

    def combine(operation: int, a: int, b: int) -> int:
        neutral = ZERO if operation == SUM else ONE
        if a == neutral or b == neutral:
            return a + b - neutral
        new = tally[NODES]
        nodes[new, 0], nodes[new, 1], nodes[new, 2] = operation, min(a, b), max(a, b)
        node = _find(nodes, node_buckets, new, 3)
        tally[NODES] += node == new
        return 2 * node + 1

    def is_enabled(step: int) -> bool:
        """Lists the enabled commands of each part, and picks the first of each."""
        count = 0
        for k in range(step_start[step + 1] - step_start[step]):
            picked[k], part = count, step_start[step] + k
            for command in range(part_start[part], part_start[part + 1]):
                lookup = commands[command, 0]
                while lookup < commands[command, 1] and look(lookup):
                    lookup += 1
                if lookup == commands[command, 1]:
                    enabled[count] = command
                    count += 1
            if count == picked[k]:
                return False
            enabled_start[k + 1] = count
        return True

    def pick_next(parts: int) -> bool:
        for k in range(parts - 1, -1, -1):
            picked[k] += 1
            if picked[k] < enabled_start[k + 1]:
                return True
            picked[k] = enabled_start[k]
        return False

    def open_choice(state: int, command: int) -> None:
        new = min(tally[CHOICES], len(choices) - 1)
        choices[new, OWNER], choices[new, COMMAND] = state, command
        choices[new, FIRST_OUTCOME], choices[new, REWARD] = tally[OUTCOMES], ZERO
        tally[CHOICES] = new + 1
        tally[IS_FULL] |= tally[CHOICES] == len(choices)

    def add_outcome(parts: int) -> bool:
        """False if that leaves no room for another."""
        new, choice, weight = tally[STATES], tally[CHOICES] - 1, trail[parts, width]
        for k in range(width):
            keys[new, k] = trail[parts, k]
        successor = _find(keys, key_buckets, new, width)
        tally[STATES] += successor == new
        if trail[parts, width + 1] != ZERO:
            paid = combine(PRODUCT, weight, trail[parts, width + 1])
            choices[choice, REWARD] = combine(SUM, choices[choice, REWARD], paid)
        outcome = keys[successor, width]
        is_in_choice = choices[choice, FIRST_OUTCOME] <= outcome < tally[OUTCOMES]
        if not (is_in_choice and outcomes[outcome, SUCCESSOR] == successor):
            keys[successor, width] = outcome = tally[OUTCOMES]
            outcomes[outcome, SUCCESSOR], outcomes[outcome, WEIGHT] = successor, ZERO
            tally[OUTCOMES] += 1
        outcomes[outcome, WEIGHT] = combine(SUM, outcomes[outcome, WEIGHT], weight)
        return bool(tally[STATES] < len(keys) and tally[OUTCOMES] < len(outcomes))

    def add_outcomes(parts: int) -> bool:
        """Every combination of the picked commands' destinations, depth first. False if there is no room."""
        k, cursor[0] = 0, commands[enabled[picked[0]], 2]
        while k >= 0:
            if tally[NODES] + 5 > len(nodes):
                return False
            destination = cursor[k]
            cursor[k] += 1
            if destination == commands[enabled[picked[k]], 3]:
                k -= 1
                continue
            weight = look(destinations[destination, 0])
            if weight != ZERO:
                for word in range(width):
                    trail[k + 1, word] = trail[k, word]
                trail[k + 1, width] = combine(PRODUCT, trail[k, width], weight)
                trail[k + 1, width + 1] = combine(SUM, trail[k, width + 1], look(destinations[destination, 0] + 1))
                for lookup in range(destinations[destination, 0] + 2, destinations[destination, 1]):
                    slot = lookups[lookup, 3]
                    trail[k + 1, layout[slot, 0]] += (look(lookup) - positions[slot]) << layout[slot, 1]
                if k + 1 < parts:
                    k += 1
                    cursor[k] = commands[enabled[picked[k]], 2]
                elif not add_outcome(parts):
                    return False
        return True

    trail[0, width], state, n_steps = ONE, first, len(step_start) - 1
    tally[CHOICES], tally[OUTCOMES], tally[IS_FULL] = tally[KEPT_CHOICES], tally[KEPT_OUTCOMES], False
    while state < min(last, tally[STATES]):
        for word in range(width):
            trail[0, word] = keys[state, word]
        for slot in range(len(layout)):
            positions[slot] = (keys[state, layout[slot, 0]] >> layout[slot, 1]) & layout[slot, 2]
        positions[len(layout)] = state - first
        for step in range(n_steps):
            if step == n_steps - 1 and tally[OUTCOMES] > tally[KEPT_OUTCOMES]:
                break
            parts, has_more = step_start[step + 1] - step_start[step], is_enabled(step)
            if has_more and step == 0:
                open_choice(state, HALTED)
                break
            while has_more and not tally[IS_FULL]:
                if is_chain and tally[CHOICES] > tally[KEPT_CHOICES]:
                    tally[IS_MERGED] = True
                else:
                    open_choice(state, enabled[picked[0]])
                tally[IS_FULL] |= not add_outcomes(parts)
                has_more = pick_next(parts)
        if tally[IS_FULL] or tally[FAILURE] != NO_FAILURE:
            break
        tally[KEPT_CHOICES], tally[KEPT_OUTCOMES] = tally[CHOICES], tally[OUTCOMES]
        state += 1
    return state
