"""Ranks 1 and 3 wait for each other. With an argument, rank 1 has a thread that could still send."""
import sys
import threading
import time

from mpi4py import MPI

world = MPI.COMM_WORLD
world.allgather(world.rank)
if world.rank == 1 and len(sys.argv) > 1:
    threading.Thread(target=time.sleep, args=[3600], daemon=True).start()
if world.rank % 2 == 1:
    world.send("hello", dest=4 - world.rank, tag=7)
    world.recv(source=4 - world.rank, tag=7)
    world.recv(source=4 - world.rank, tag=7)
world.barrier()
