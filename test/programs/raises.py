"""Rank 1 has an uncaught exception, or with an argument a fault in C, while the others wait for it."""
import ctypes
import sys

from mpi4py import MPI

MPI.COMM_WORLD.Barrier()
if MPI.COMM_WORLD.rank == 1:
    if len(sys.argv) > 1:
        ctypes.string_at(8)
    raise KeyError("missing")
MPI.COMM_WORLD.Barrier()
