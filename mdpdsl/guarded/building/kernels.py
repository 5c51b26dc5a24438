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
STATES, NODES, CHOICES, OUTCOMES, KEPT_CHOICES, KEPT_OUTCOMES, IS_FULL, IS_MERGED, IS_OUTSIDE, FAILURE = range(10)
NO_FAILURE = -1
# The columns of `commands`, of `choices`, and of `outcomes`.
GUARD, GUARD_END, DESTINATION, DESTINATION_END, STEP, PART, PARTS = range(7)
OWNER, COMMAND, FIRST_OUTCOME, REWARD = range(4)
SUCCESSOR, WEIGHT = range(2)

MASK_BITS = 62
_EXPONENT = np.zeros(67, np.int64)  # of a power of 2, by its remainder, which differs for each
_EXPONENT[[2**k % 67 for k in range(MASK_BITS)]] = range(MASK_BITS)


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
    windows: Ints,
    lookups: Ints,
    strides: Ints,
    entries: Ints,
    sieved: Ints,
    masks: Ints,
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

    A command has a range of lookups for what the sieve leaves of its guard, and a range of destinations. Each of those
    is a range of lookups: the weight, the reward, then the updates. Where the first step is enabled the
    search halts, and the last is taken only if no other is. In a chain, all that is enabled makes one choice.
    A row of `keys` ends with the last outcome that led to the state.
    """
    width, depth = keys.shape[1] - 1, int(commands[:, PARTS].max())
    positions, in_window = np.zeros(len(layout), np.int64), np.zeros(len(layout) + 1, np.int64)
    enabled, enabled_start = np.zeros(len(commands), np.int64), np.zeros(depth + 1, np.int64)
    picked, cursor = np.zeros(depth, np.int64), np.zeros(depth, np.int64)
    trail = np.zeros((depth + 1, width + 2), np.int64)  # the key, the weight and the reward before each part

    def look(lookup: int) -> int:
        index = lookups[lookup, 0]
        for k in range(lookups[lookup, 1], lookups[lookup, 2]):
            index += in_window[strides[k, 0]] * strides[k, 1]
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

    def list_enabled() -> int:
        count = 0
        for word in range(masks.shape[1]):
            bits = masks[0, word]
            for k in range(len(sieved)):
                bits &= masks[sieved[k, 1] + positions[sieved[k, 0]], word]
            while bits:
                command = MASK_BITS * word + _EXPONENT[(bits & -bits) % 67]
                bits &= bits - 1
                lookup = commands[command, GUARD]
                while lookup < commands[command, GUARD_END] and look(lookup):
                    lookup += 1
                enabled[count] = command
                count += lookup == commands[command, GUARD_END]
        return count

    def pick_first(begin: int, count: int) -> int:
        """Group the enabled commands of one step by their parts, and say how many parts have some."""
        parts, end = 0, begin
        while end < count and commands[enabled[end], STEP] == commands[enabled[begin], STEP]:
            if end == begin or commands[enabled[end], PART] != commands[enabled[end - 1], PART]:
                picked[parts] = enabled_start[parts] = end
                parts += 1
            end += 1
        enabled_start[parts] = end
        return parts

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
        k, cursor[0] = 0, commands[enabled[picked[0]], DESTINATION]
        while k >= 0:
            if tally[NODES] + 5 > len(nodes):
                return False
            destination = cursor[k]
            cursor[k] += 1
            if destination == commands[enabled[picked[k]], DESTINATION_END]:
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
                    cursor[k] = commands[enabled[picked[k]], DESTINATION]
                elif not add_outcome(parts):
                    return False
        return True

    trail[0, width], state, is_outside = ONE, first, False
    tally[CHOICES], tally[OUTCOMES], tally[IS_FULL] = tally[KEPT_CHOICES], tally[KEPT_OUTCOMES], False
    while state < min(last, tally[STATES]):
        for word in range(width):
            trail[0, word] = keys[state, word]
        for slot in range(len(layout)):
            positions[slot] = (keys[state, layout[slot, 0]] >> layout[slot, 1]) & layout[slot, 2]
            in_window[slot] = positions[slot] - windows[slot, 0]
            is_outside |= not 0 <= in_window[slot] < windows[slot, 1]
        if is_outside:
            break
        in_window[len(layout)] = state - first
        begin, count = 0, list_enabled()
        if commands[enabled[0], STEP] == 0:
            open_choice(state, HALTED)
            count = 0
        while begin < count - 1 or (begin < count and tally[OUTCOMES] == tally[KEPT_OUTCOMES]):
            parts = pick_first(begin, count)
            begin, has_more = enabled_start[parts], parts == commands[enabled[begin], PARTS]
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
    tally[IS_OUTSIDE] = is_outside
    return state
