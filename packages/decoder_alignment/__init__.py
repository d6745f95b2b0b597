"""Whether separately trained models learn the same thing: cosines, a null and consensus, on flat vectors."""

from decoder_alignment.angles import cosines, isotropic_chance, mean_cosine
from decoder_alignment.consensus import Starts, leave_one_out
from decoder_alignment.null import Alignment, align

__all__ = ["Alignment", "Starts", "align", "cosines", "isotropic_chance", "leave_one_out", "mean_cosine"]
