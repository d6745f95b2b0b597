"""The playground: a page on which to draw a puzzle, have it solved, and edit its program.

server.py    the routes, and the guard in front of them
puzzles.py   what the page may send, and its limits
solving.py   the process that solves one puzzle, and can be stopped at any moment
"""
