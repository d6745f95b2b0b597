"""Makes a process import the packages of the checkout that this file is in, whatever is installed.

Python runs it on starting if its folder is on PYTHONPATH, which is how it reaches a stage's workers.
"""

import sys
from importlib.machinery import PathFinder
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "packages"))
# An editable install has a finder of its own, which would be asked before the path is.
sys.meta_path[:] = [
    each for each in sys.meta_path if each is PathFinder or not each.find_spec("arclab", None)
]
