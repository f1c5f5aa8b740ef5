"""python_frames.py HOW LIBRARY DEPTH: gets a main thread and two others into known places, and writes what traceback says of
each to the file `expected`. Then it crashes in LIBRARY through ctypes, or stays for a snapshot."""
import ctypes
import os
import sys
import threading
import time
import traceback

HOW = sys.argv[1]
library = ctypes.CDLL(sys.argv[2])
stacks = []
arrived = threading.Semaphore(0)


def note():
    frames = traceback.extract_stack()[:-1]
    stacks.append(" > ".join(f"{each.name} {os.path.basename(each.filename)}:{each.lineno}" for each in frames))
    arrived.release()


def publish():
    with open("draft", "w", encoding="utf-8") as file:
        file.write("\n".join(stacks) + "\n")
    os.rename("draft", "expected")


def größen():
    yield 1
    note(); time.sleep(1000)
    yield 2


def sleeper():
    return sum(
        size
        for size in größen()
    )


class Worker(threading.Thread):
    def run(self):
        sorted([1], key=lambda item: self.wait())

    def wait(self):
        lock = threading.Lock()
        lock.acquire()
        note(); lock.acquire()


def is_asleep(thread):
    time.sleep(0.002)
    with open(f"/proc/self/task/{thread.native_id}/stat", encoding="utf-8") as file:
        return file.read().rpartition(")")[2].split()[0] == "S" and sys._current_frames()[thread.ident].f_code.co_name in ("größen", "wait")


def finish():
    if HOW == "mpi":
        from mpi4py import MPI
        note(); publish(); MPI.COMM_WORLD.recv(source=0)
    elif HOW == "spin":
        note(); publish(); any(iter(int, 1))
    else:
        note(); publish(); library.crash_in_library(None) if HOW == "crash" else time.sleep(1000)


def descend(depth):
    if depth > 0:
        return descend(depth - 1)
    callback = ctypes.CFUNCTYPE(None)(finish)
    return library.call_back(callback)


for helper in threading.Thread(target=sleeper, daemon=True), Worker(daemon=True):
    helper.start()
    arrived.acquire()
    # Until it is past its note, and has given up the interpreter's lock for good.
    while not all(is_asleep(helper) for _ in range(3)):
        pass
descend(int(sys.argv[3]))
