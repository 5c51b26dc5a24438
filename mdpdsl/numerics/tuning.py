"""Every threshold by which the solver chooses between methods, each with its reason.

None of them can make an answer wrong, since the certificate judges whatever a method proposes. A model's entries are
its choices and their outcomes: the work of one sweep.
"""

# Defaults that users see.
DEFAULT_SWEEPS = 20  # of evaluation, in each round of `mpi`
BUDGET_SECONDS = 10.0  # for a named backend on a small model; it grows with the root of the entries
BUDGET_ENTRIES = 20_000  # up to which a model is small in that sense
LEAST_HELPER_SECONDS = 3.0  # for a reduction's own solves, without which there would be no bound at all

# Compiled loops and threads.
COMPILED_ENTRIES = 100_000  # a few interpreted passes take as long as importing numba
LOADED_ENTRIES = 3_000  # below this, even a numba that is imported is not worth loading a kernel
NUMPY_SPEED_UP = 60  # of a numpy pass over an interpreted loop
NUMPY_CALL_ENTRIES = 500  # what the calls of a numpy pass add to its work
THREAD_ENTRIES = 1_000_000  # a pass of a millisecond or two, which repays starting a thread
BLAS_STATES = 100  # below this, limiting BLAS to one thread costs more than it saves
CALL_ENTRIES = 10**7  # of one call of a kernel, so that Ctrl-C is heard between calls
LONGEST_BATCH = 2**18  # steps of `rtdp` in one such call

# Linear systems in floats.
DENSE_STATES = 500  # a dense solve takes a few milliseconds
FULL_DENSE_STATES = 2_000  # dense is still quickest where a twentieth of the matrix is filled
SPARSE_LU_STATES = 10_000  # beyond this, elimination may fill the matrix in, so iterating comes first
BAND_ENTRIES = 5 * 10**6  # states times bandwidth, which take a browser seconds to eliminate without scipy
FILL = 8  # entries that state reduction may write for each one of a sweep, before iterating is cheaper
MOST_FILL = 2 * 10**7  # and in all: 240 MB
DENSITY = 16  # it goes on in a full matrix once one entry in this many is there
KRYLOV_ITERATIONS = 100  # before asking whether it still makes headway

# Exact arithmetic. A cost is about the bits in the answer.
CHEAP_COST = 2e7  # well under a second
AFFORDABLE_COST = 5e8  # about ten seconds
BITS_A_SECOND = 3e8  # of the answer, on a quick machine
TEXTBOOK_COST = 1.5e6  # up to which sympy's matrices, from a cold start, take a second or two
SHARPENED_STATES = 200  # above which settling near ties in floats is cheaper than another exact solve
AUDITED_ENTRIES = 200_000  # which the audit's plain Python reads in a second or two
MOST_DIGITS = 3 * 10**8  # in all states together, which is what a few gigabytes hold
LIFTING_PROBES = 32  # random sums of the unknowns, which all but surely show every factor of their denominator

# The linear program.
UNGUIDED_LP_ENTRIES = 20_000  # up to which HiGHS takes seconds with every row and no first basis
LP_ROUNDS = 12  # of refinement, each of which gains about seven digits
FRUGAL_LP_STATES = 3_000  # beyond these, and
FRUGAL_LP_ENTRIES = 60_000  # these in a policy's rows, `check` skips the program
STORM_ENTRIES_A_SECOND = 10**8  # to give Storm its budget in sweeps

# Policy iteration in floats.
SETBACKS = 5  # rounds that gain nothing, after which the changes are taken for rounding
PLAIN_ROUNDS = 30  # of Howard's rule, before gains are spread along corridors
SPREADING_VISITS = 8  # to each state, in spreading one round's gains

# The search for a proof.
GUESSED_STEPS = 20_000  # of an episode at discount 1; a few digits too many cost less than a proof that fails
WIDENING_SWEEPS = 400  # to spend on a bracket, which is about what solving for weights costs
FIRST_SWEEPS = 16  # for a bracket on a large model, before the other searches have their turn
PADDED_WAVES = 100  # for one of its ends; enough for a random lake of 200 x 200
TIED_SHARE = 0.01  # of the states; with fewer tied choices, a policy is unlikely to linger
FEW_STATES = 64  # of a component in which a few sweeps are tried for a bracket before policy iteration
WEIGHT_ROUNDS = 20  # of adding the rows that a proof's weights failed on

# `fast`.
DIRECT_ENTRIES = 20_000  # up to which policy iteration with direct solves is over before numba would have loaded
SWEPT_ENTRIES = 50_000  # of a component that is swept in any order; a larger one repays waves, unless `is_thin`
HANDOVER_ENTRIES = 100_000  # that can be swept in the time that it takes to hand a component over
HANDOVER_STATES = 1_000  # handed over at once, at least
GREEDY_EVERY = 4  # sweeps, but at most four times in a wave; the other sweeps keep to the last policy
EVALUATE_EVERY = 4  # sweeps of a component, which cost about as much as one state reduction
DEEPEST_WAVE = 64  # sweeps of one layer, beyond which the wave leaves the cache
WAVES_A_HALVING = 2  # of the residual; any slower, and policy iteration will be done sooner
STALLED_ROUNDS = 30  # of inexact policy iteration, within which the residual must halve

# Horizons.
MOST_STAGE_VALUES = 3 * 10**8  # that are kept: 2.4 GB
MOST_UNROLLED_ENTRIES = 3 * 10**7  # for a backend that takes all stages as one model

# Average reward.
LONGEST_VIEW = 10**13  # 1 / (1 - discount) of a correction; floats hold no discount nearer to 1
BIAS_CLOSENESS = 1e-11  # relatively; floats this near are taken for a tie, in looking for a better bias
BIAS_ROUNDS = 200  # of that search

# Giving up, and higher precision.
FORECAST_STEPS = 1000  # before which a flat residual is not taken for a stall
REFINEMENT_ROUNDS = 40  # each gains about ten digits, so these span the range of floats
UNPROVEN_REFINEMENTS = 3  # in a row; a cycle may lose too little for the first ones to see
