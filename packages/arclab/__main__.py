"""The start of `arclab` and of `python -m arclab`."""

import os
import signal


def main() -> None:
    earlier = signal.getsignal(signal.SIGINT)
    if earlier is signal.default_int_handler:
        # A library that is interrupted while it loads may raise any error, and there is nothing to save yet.
        signal.signal(signal.SIGINT, lambda *_: os._exit(130))
    from arclab import cli

    signal.signal(signal.SIGINT, earlier)
    cli.main()


if __name__ == "__main__":
    main()
