"""What each part of a program costs, in bits. An operation's own price is in its declaration."""

# Constants
BLACK, COLOUR = 2, 3
LOST_COLOUR = 1
"""The level at which a colour is tried that is in every input and in no output."""
RARE_COLOUR = 2
"""So many levels later for one that some input lacks."""
MOST_FOR_A_NUMBER = 7
"""A number costs one bit more than its binary digits, up to this."""
EVEN, THIRD = 4, 6
"""The 2 and the 3 of "is a multiple of"."""
DOUBTFUL_BACKGROUND = 2
"""The commonest colour as the background, where it isn't clearly that."""
FIXED_SIDE = 3
"""An output's height or width that is the same in every demonstration."""
FACTOR, ODD_FACTOR = 2, 5
"""Of a side: one such as 3 or 1/2, and one such as 3/2."""

# Expressions
NESTING = {"Plane": 4, "Numbers": 5, "Objects": 7, "Mask": 8, "Colour": 8, "Count": 7}
"""For making each kind from a plane other than the original."""
PART = 3
"""So many fewer if that plane is a selection, or has a new size in a task that calls for one."""
OFF_TOPIC = 3
"""For an operation that suits tasks which change size in a task that keeps it, or the reverse."""
REUSE = 2
"""An expression that the pass has used already."""
EXTREME = 1
"""`highest` or `lowest` of the numbers that it is compared with."""

# Arguments that are read from the demonstrations
MOSAIC, MOST_FOR_COPIES = 2, 8
"""A mosaic also pays a bit for each copy, up to so many."""
STAMP = 5
"""A stamp also pays for its reach, and two bits for each cell, or one if it is symmetric."""
TABLE_ENTRY, OUTPUT_ENTRY, MOVE_ENTRY = 4, 7, 1
PLACES, SURE_PLACES = 44, 20
"""A table of the places that cells come from. It costs a bit less for each bit of luck that it would take
to fit by chance, down to SURE_PLACES."""
WAY, FURTHER = 2, 3
"""An offset of one step, which costs a bit more if it is slanted; and for a longer one."""

# Objects
AGAIN = {"Object": 2, "List": 1, "way": 2}
"""For making each of these from another that was made."""
SOME_ROWS = 4
"""A guess at the condition of a loop that must leave some objects out."""
PLAIN_TERM = 3
"""In a condition, each further bit of a term counts twice, since so many can tell a few objects apart."""
PLAIN_WAY = 1
"""A fixed direction, which costs a bit more if it is slanted."""
UNLIKELY = 3
"""For an operation that moves objects where none has left its place, or draws where nothing is added."""
OTHER_SCENE = 2
"""For the objects of another way to cut the grid than the loop's own."""

# Mistakes
WRONG_CELL, WRONG_EXAMPLE = 4, 16
FIRST_MENDING, MENDING = 10, 200
"""Mending n wrong cells is guessed to take FIRST_MENDING + √(MENDING · n), since one rule mends many."""
RECOLOURED = 4
"""So many cells that a change of colours would mend count as one wrong cell."""
REPAIR = 4
"""For changing or dropping a part of the program that the user gave, which is otherwise free.

A larger part costs a bit more for each further word that goes.
"""

# The merit of a rule, while its conditions are chosen
BROKEN_CELL = 2
"""How many mended cells a broken one undoes."""
CLEAN, COMPLETE = 6, 24
"""Bonuses for breaking no cell, and for also mending all."""
LAST_RULE = 8
"""A cell is worth so many times more to a rule that must finish the program."""
SOURCE = 3
"""So many times its price counts against a source of colour that is chosen for mending many cells."""

# Chances
ODDS = {
    "constant": -0.2,
    "length": -4.4,
    "longer than the shortest": -1.3,
    "programs": 0.6,
    "habits broken": -1.3,
}
"""What each feature adds to an answer's log odds. The `search` stage checks them by cross-validation."""
HALVING = 4
"""The odds halve with so many bits by which a program is longer than the outputs themselves."""
