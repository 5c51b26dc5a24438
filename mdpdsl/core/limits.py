"""What a model may ask for. Each limit is checked before the work is done, and is listed in docs/limits.md."""

MAX_STATES = 10**8
MAX_OUTCOMES = 10**9
MAX_STAGES = 10**6
MAX_DIGITS = 10**6
MAX_NESTING = 200
MAX_HEIGHT = 10 * MAX_NESTING  # operators inside one another, through the functions that they call
MAX_ITEMS = 2 * 10**7  # in one list, one distribution, or the actions of one state
MAX_VARYING_ITEMS = 10**6  # in a collection that is not the same in every state
MAX_VALUE_BYTES = 25 * 10**7  # of one distribution, or of the values that one operation gives in different states
MAX_SLOTS = 10**4  # elements of one state variable
MAX_TURNS = 10**7  # of a loop or a comprehension, times those around it
MAX_REACHED = 2 * 10**7  # states that the search for `reachable` may find
MAX_DEPTH = 2 * 10**6  # rounds of that search
MAX_WAITING = 10**9  # choices that wait in it, times the variables of a state
MAX_RATIONALS = 2 * 10**6  # values that one variable in `rational` may take
MAX_RATIONAL_DIGITS = 2000  # of each
MAX_RATIONAL_DEPTH = 10**4  # rounds of the search for them, without a horizon
MAX_CORNERS = 2000  # of one trade-off
MAX_ERRORS = 20  # reported together
MAX_EPISODES = 10**7  # of one simulation
MAX_SHOWN_EPISODES = 1000
MAX_POINTS = 10**5  # of one sweep
