from functools import partial

import pytest

from arc_losses import functional as F

FOCAL = {
    "focal": F.focal_loss,
    "dual": F.dual_focal_loss,
    "dual_below": partial(F.dual_focal_loss, competitor="largest_below"),
    "wrong_token": partial(F.wrong_token_loss, progress=0.4),
}
EVERY = {
    **FOCAL,
    "circular": partial(F.circular_replica_loss, replicas=2),
    "dense_ordinal": partial(F.dense_ordinal_replica_loss, replicas=2),
}


@pytest.fixture(params=FOCAL, scope="session")
def focal(request):
    return FOCAL[request.param]


@pytest.fixture(params=EVERY, scope="session")
def loss(request):
    """Each loss in turn, with two replicas to a colour."""
    return EVERY[request.param]
