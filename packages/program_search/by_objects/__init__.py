"""The search over objects. Its rows are the objects of a scene, where those of the cell rules are cells.

terms.py       expressions about a loop's object, shortest first, with their value on each row
conditions.py  what tells some rows from the others, and the loop over those
marks.py       what an object would do to an output, if it were put on the canvas
reading.py     colours and offsets that are read from the demonstrations
shortlist.py   the few objects that are worth a loop
rules.py       lists of loops that erase and put objects
building.py    outputs that are one object, cut out or laid out
scenes.py      the ways to cut a task's inputs into objects, and their shares of the work
search.py      one look, from a problem to its findings
"""
