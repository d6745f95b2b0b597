"""Prints, as JSON, each GPU's free bytes or why torch can't use it.

It is a process of its own, since asking a card takes some of its memory until the process ends.
"""

import json


def probe() -> list[int | str]:
    import torch

    found: list[int | str] = []
    for index in range(torch.cuda.device_count() if torch.cuda.is_available() else 0):
        try:
            (torch.ones(1, device=f"cuda:{index}") + 1).item()  # a build may have no code for an old card
            found.append(torch.cuda.mem_get_info(index)[0])
        except RuntimeError as error:
            found.append(str(error).partition("\n")[0])
    return found


if __name__ == "__main__":
    print(json.dumps(probe()))
