"""For gdb -x, on `rankstack run PROGRAM` with the file sink: notes gdb's values at the signal, lets the same process go
on to its report, and compares the two. It prints a line for each value that differs or is missing, and then the counts."""
import glob
import json
import re
import struct

import gdb

SCALARS = (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_CHAR, gdb.TYPE_CODE_BOOL, gdb.TYPE_CODE_ENUM, gdb.TYPE_CODE_FLT, gdb.TYPE_CODE_PTR)


def scalar_of(symbol, frame):
    """As a function that tells whether a text of rankstack's is that value, and as text. None if gdb has no scalar."""
    try:
        value = symbol.value(frame)
        kind = value.type.strip_typedefs()
        if kind.code in (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF):
            value = value.referenced_value()
            kind = value.type.strip_typedefs()
        if kind.code not in SCALARS or value.is_optimized_out or "synthetic pointer" in value.format_string(raw=True):
            return None
        if kind.code == gdb.TYPE_CODE_FLT:
            code = "f" if kind.sizeof == 4 else "d"
            return lambda text: struct.pack(code, float(text)) == struct.pack(code, float(value)) or "nan" in text and "nan" in str(value), str(value)
        number = int(value) if kind.sizeof <= 8 else int(value.format_string(format="d"))
    except gdb.error:
        return None
    names = {"true": 1, "false": 0}
    if kind.code == gdb.TYPE_CODE_ENUM:
        names = {field.name.rpartition("::")[2]: field.enumval for field in kind.fields()}
    return lambda text: (names[text] if text in names else int(text, 0)) == number, str(number)


def read_frames():
    """By address, by how many frames had that address before, and by level of inlining. That counts from the outermost,
    since gdb hides an inlined call that has only just begun."""
    frames, visits, levels = {}, {}, []
    frame = gdb.newest_frame()
    while frame is not None:
        variables = {}
        try:
            block = frame.block()
        except RuntimeError:
            block = None
        while block is not None:
            for symbol in block:
                if symbol.is_argument or symbol.is_variable:
                    variables.setdefault((symbol.is_argument, symbol.name), scalar_of(symbol, frame))
            block = None if block.function else block.superblock
        levels.insert(0, variables)
        if frame.type() != gdb.INLINE_FRAME:
            visit = visits[frame.pc()] = visits.get(frame.pc(), -1) + 1
            frames.update({(frame.pc(), visit, level): each for level, each in enumerate(levels)})
            levels = []
        frame = frame.older()
    return frames


def read_record():
    with open(glob.glob("stacktrace-*.jsonl")[0], encoding="utf-8") as file:
        record = json.loads(file.readline())
    process = record["processes"][0]
    frames, visits = {}, {}
    for frame in record["stacks"][process["threads"][0]["stack"]]["frames"]:
        address = int(frame["offset"], 16) + int(process["load_biases"].get(str(frame["module"]), "0"), 16)
        for level in range(len(frame["source"])):
            held = next((each for each in process.get("values", []) if (each["depth"], each["level"]) == (frame["depth"], level)), {})
            frames[address, visits.get(address, 0), len(frame["source"]) - 1 - level] = frame["source"][level].get("function"), {
                (kind == "arguments", variable["name"]): re.sub("^@0x[0-9a-f]+: ", "", variable["value"])
                for kind in ("arguments", "locals")
                for variable in held.get(kind, [])
            }
        visits[address] = visits.get(address, 0) + 1
    return frames


gdb.execute("set backtrace past-main on")
gdb.execute("run")
theirs = read_frames()
gdb.execute("handle all nostop noprint pass")
gdb.execute("continue")

counts = {"arguments": 0, "printed": 0, "compared": 0, "different": 0}
for place, (function, ours) in read_record().items():
    for (is_argument, name), scalar in theirs.get(place, {}).items():
        if scalar is None:
            continue
        text = ours.get((is_argument, name), "<")
        is_printed = not text.startswith(("<", "{"))
        is_different = is_printed and not scalar[0](text)
        counts["arguments"] += is_argument
        counts["printed"] += is_argument and is_printed
        counts["compared"] += is_printed
        counts["different"] += is_different
        if is_different or (is_argument and not is_printed):
            print(f"{'differs' if is_different else 'missing'}: {name} in {function} is {text}, and for gdb {scalar[1]}")
print("counts:", *counts.values())
