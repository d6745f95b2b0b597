"""The triton back end: the function of `compressarc.network`, by Triton kernels with hand-written gradients.

Every module here but this one needs Triton. `docs/performance.md` gives the rules that the kernels keep.
"""
