"""How far the search and a program may go. Work is counted in ticks, which don't depend on the machine."""

TICKS = 8_000_000
"""In a work unit, which is also the budget at effort 1."""
MOST_EFFORT = 10_000

# Rounds
ROUNDS = (1 / 36, 1 / 6, 1, 10, 100, 1000)
"""The efforts at which a round ends. A search of more effort passes through the same rounds."""
GLANCE, GLANCES = 25_000, 4
"""The first look at each view; or less, so that GLANCES more would fit in the budget."""
LEADER_SHARE = 0.7
"""Of a round, for the better of two views."""
RIVAL_BITS, RIVAL_LEAD = 12, 0.9
"""A second view is searched if it looks at most so much worse, and leads below this share of the first."""
BACKGROUND_LEAD = 20
"""A colour is clearly a grid's background if it has most of the cells, and so many more than black."""
ENOUGH = (6, 11, 14, 18, 26, 40, 60)
"""The search ends at an exact program of so many bits: before the first round, and after each."""
USUAL_DEMONSTRATIONS, FURTHER_DEMONSTRATION = 3, 2
"""Each of up to three demonstrations beyond the usual allows so many bits more."""
SLACK = 4
"""A program may be so many bits longer than the shortest exact one, and still be of interest."""
LONGEST_PROGRAM = 200
"""In bits. A longer one is never the rule of a task."""

# One look at a view. Each activity gets one part in so many of the look's budget.
LISTING, SIZING, TILING, LEARNING = 2, 8, 20, 7
SECOND_LISTING, SECOND_LEARNING = 10, 14
FITTING = 16
"""Of the budget for learning."""
SECOND_PASS, WIDE = 50_000, 1_000_000
"""The least budgets for a second pass of rules, and for more canvases."""
CANVASES, WIDE_CANVASES = 2, 4

# Listing
LAST_LEVEL = 39
COSTLIEST_CALL = TICKS // 30
LISTING_BYTES, NODE_BYTES = 350 << 20, 100
"""The most that one listing holds, and what a node takes besides its values."""
USUAL_SIDE = 30
"""No plane is kept that is larger than this and than the task's grids."""

# Sizes
SIZES, SIZE_SLACK, SIZE_RULES = 3, 6, 40
"""So many sizes are kept, within so many bits of the shortest, from so many counts that fit."""
LARGEST_FACTOR, LARGEST_MARGIN = 5, 4

# Fitting
MOST_COPIES, REACH = 25, 4
"""Of a mosaic; and how far a stamp extends from its middle, which is half as far as a move goes."""
MOST_STAMPS, MOST_MOVED = 12, 300
"""Cells in an example."""
MOST_PLACES = 150
"""Cells of an input that is rearranged."""
ROLLS = 4
"""So many offsets are fitted to the canvas. Each explains one part in so many of the changes."""
LEAST_SEEDS, MASK_KEYS = 8, 20
"""How many planes each kind of argument is fitted to at least, and how many masks are keys of a table."""

# Conditions
ROLES = 4
"""How many of the shortest colour expressions a plane is compared with, and how many counts a number."""
VALUES, LEAST_CODE = 16, 1000
"""How many of its values a number is compared with. From LEAST_CODE on they are codes, with no order."""
TABLE_BYTES, CONDITION_BYTES = 300 << 20, 80

# Rules
MOST_RULES, LEAST_RULE_BITS = 10, 6
PATIENCE = 2
"""How many rules in a row may fail to pay for themselves."""
BREADTHS = (8_000, 40_000, 200_000)
"""The beams, and the number of sources that are tried, grow beyond each of these budgets."""
OVERDRAFT, POLISHING = 2, 3
"""So many times the budget may go to the best list of rules, and to polishing an exact one."""
TURNED_RULES = 3
"""Only so many first rules are tried in all four directions."""
SOURCES_SEEN, SOURCES, STROKES = 30, 2, 6
"""For each breadth, the sources that are looked at and those that are tried; and the least rules kept."""
CONJUNCTIONS, LEAST_SHARE = 4, 8
"""So many are kept for a source. Each mends at least one part in so many of what the source could."""
SHORTLIST = 400
"""A rule's later conditions are among so many of the shortest, and as many that fit best by themselves."""

# Objects. Their work is counted in about microseconds.
OBJECTS_FROM, OBJECTS_SHARE = 300_000, 0.5
"""The least budget of a look that has a search over objects, and the share of it that that search gets."""
HELPER_FROM = 3
"""The least effort for which a second process saves more than it takes to start."""
POINTED_AT, MOST_OBJECTS = 2, 70
"""The most bits of a scene whose objects other scenes may point to; and the most objects in a grid."""
TERMS_SHARE = 0.7
"""Of the budget, for listing terms. The rest is for learning."""
SCENE_ODDS, LEADER = 2.5, 0.3
"""A bit divides a scene's share of the work by SCENE_ODDS. The best so far gets LEADER of it besides."""
BUILT_ON, LATER = 7, 4
"""The most bits of an object that others are made from, and how many levels later that begins."""
FITTED_AFTER = 2
"""The level after which moves are fitted."""
LEAST_LOOK = 8_000
"""A smaller share of the work is saved up."""
OBJECT_PROGRAMS = 10
"""The shortest of a look are run, and kept."""
MOST_CALLS = 2_000_000
"""That are remembered."""
MOST_HIDDEN = 4
"""One part in so many of an object may be wrong, since others may cover it."""
FORMS_TRIED, FORM_SHARE, BUILDING_SHARE, MOST_FORMS_TRIED = 8, 12_000, 50_000, 80
"""So many objects are tried for a rule or a whole output, and one more for each such share of the budget."""
SHORTLISTED, TERMS_COMPARED, KEY_SHARE = 6, 12, 3
"""For each of those: the objects that get a closer look; and the terms of a role that conditions and colours
are made of. One part in KEY_SHARE of those are keys of tables."""
MOVE_KEYS, PLACES, COLOURS_TRIED, ORDERS = 12, 100, 2, 20
"""Keys of a table; places where an object may have gone; and the colours and the orders tried for a loop."""
MOST_LOOPS, LOOP_BEAM, SETBACK, EXACT_LISTS = 5, 3, 6, 6
"""A list of loops goes on while it looks at most SETBACK bits worse than the best."""
TERM, NEW_CALL, MARK, ESSENCE, PIECE_CUT, ALIGNING = 4, 2, 4, 12, 15, 80
TERM_COMPARED, ROWS_CHOSEN, COLOURS_CHOSEN, LOOP_WRITTEN, LOOP_PRICED = 15, 60, 150, 30, 30
CELLS_PLACED, OBJECTS_PASSED, ROWS_LOOKED_UP, MASKS_SCANNED = 1000, 4, 6, 10
"""So many add a call's own work again, or take a microsecond."""

# Results
PROGRAMS, CANDIDATES, PLANES = 40, 8, 8
WORDINGS = 250
"""Tried for an attempt's layout, so that it needs no view that turns the grid."""

# A user's program
TEXT_LENGTH, LINE_ITEMS, DEPTH = 1_000_000, 500, 40
"""Characters in all; words and signs side by side; and calls and blocks inside each other."""
LARGEST_NUMBER = 1_000_000
PROGRAM_WORK = 1_000_000
"""For one run on one grid, in about microseconds of NumPy."""
REMEMBERED = 2000
"""Values that the interpreter keeps."""
FILLINGS, BUILT_FROM = 2000, 12
"""A hole is tried with so many listed expressions. Others are built from so many of each kind."""

# What each thing costs, in ticks
NUMPY = 8
"""A microsecond of NumPy."""
LOOK, CALL, CALL_SHARE = 2, 10, 3
"""Considering a call; making it; and what is added to its operation's own work for each example."""
PLANE_SCORE, SIZE_RULE, MOSAIC_FIT, SEED = 12, 60, 300, 60
COMPARISON, OPERAND, SOURCE = 8, 1500, 12
"""An operand's cost is in cells, of which CELLS_COMPARED take a tick."""
CELLS_SCORED, CELLS_COMPARED, CELLS_PAINTED, CELLS_RUN = 300, 2000, 500, 512
DRAFT, DRAFT_RULE, STROKE_SEARCH, SOURCE_SEARCH, TURNING = 20, 15, 100, 30, 100
WORDS_COUNTED, WORDS_SCANNED, MASK_WORDS = 150, 5000, 20
"""Words of bit sets that take a tick; and what scanning a condition costs besides its words."""
