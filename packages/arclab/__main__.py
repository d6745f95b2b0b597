"""`python -m arclab`."""

from arclab.cli import main

if __name__ == "__main__":
    main()
