"""gpu_dumps.py CHECK CUBIN [TOOL]: GENERATED GPU core dumps around a real cubin, for what the real ones lack.

CHECK is one of the functions at the end. Each prints what it has compared, and fails at a difference.
"""

import json
import re
import struct
import subprocess
import sys
from pathlib import Path

SECTION = struct.Struct("<IIQQQQIIQQ")
SYMBOL = struct.Struct("<IBBHQQ")
RELA, REL, ADDRESS = 4, 9, 2
ILLEGAL_ADDRESS = 14


class Cubin:
    """Relocated as the driver does it, with each section of code at an address of its own."""

    def __init__(self, path):
        self.image = image = bytearray(Path(path).read_bytes())
        (start,) = struct.unpack_from("<Q", image, 0x28)
        count, names = struct.unpack_from("<HH", image, 0x3C)
        sections = [list(SECTION.unpack_from(image, start + index * SECTION.size)) for index in range(count)]
        self.address_of = {}
        for index, section in enumerate(sections):
            name = image[sections[names][4] + section[0] :].split(b"\0")[0].decode()
            if name.startswith(".text."):
                section[3] = self.address_of[name[6:]] = 0x7F0000000000 + (index << 20)
                SECTION.pack_into(image, start + index * SECTION.size, *section)
        values = []
        table = next(section for section in sections if section[1] == 2)
        for place in range(table[4], table[4] + table[5], SYMBOL.size):
            symbol = list(SYMBOL.unpack_from(image, place))
            symbol[4] += sections[symbol[3]][3] if symbol[3] < count else 0
            SYMBOL.pack_into(image, place, *symbol)
            values.append(symbol[4])
        for table in sections:
            for place in range(table[4], table[4] + table[5], table[9]) if table[1] in (RELA, REL) else ():
                offset, kind, symbol = struct.unpack_from("<QII", image, place)
                target = sections[table[7]][4] + offset
                (addend,) = struct.unpack_from("<q", image, place + 16 if table[1] == RELA else target)
                if kind == ADDRESS:
                    struct.pack_into("<Q", image, target, values[symbol] + addend)


def write_dump(cubin, kernel, pcs, growth=0):
    """One block for each pc, whose thread 37 has failed there. Rows have the oldest form, and `growth` more bytes."""
    data = bytearray(64)
    sections = [[0] * 10]
    names = bytearray(b"\0")

    def add(name, kind, rows, owner=0, row=0, is_table=True):
        rows = [each + bytes(growth if is_table else 0) for each in rows]
        size = len(rows[0]) if is_table else 0
        sections.append([len(names), kind, 0, 0, len(data), sum(map(len, rows)), owner, row, 0, size])
        names.extend(name.encode() + b"\0")
        data.extend(b"".join(rows))
        return len(sections) - 1

    def table(name, kind, rows, *owner):
        return add(".cudbg." + name, 0x80000000 + kind, rows, *owner)

    count = len(pcs)
    devices = table("devtbl", 9, [struct.pack("<3Q12I", 1, 1, 11, 0, 0, 0, count, 64, 32, 255, 8, 9, 0, 16, 0)])
    contexts = table("ctxtbl.dev0", 10, [struct.pack("<4Q2I", 5, 0, 0, 0, 0, 99)], devices)
    modules = table("modtbl.dev0.ctx0", 16, [struct.pack("<Q", 6)], contexts)
    add(".cudbg.relfimg.dev0.ctx0", 0x80000007, [cubin.image], modules, is_table=False)
    grid = struct.pack("<7Q12I", 1, 5, 7, cubin.address_of[kernel], 6, 0, 0, 2, 0, 2, 16, count, 1, 1, 64, 1, 1, 0, 99)
    table("gridtbl.dev0", 12, [grid], devices)
    units = table("smtbl.dev0", 11, [struct.pack("<2I", index, 0) for index in range(count)], devices)
    for index, pc in enumerate(pcs):
        blocks = table(f"ctatbl.dev0.sm{index}", 13, [struct.pack("<Q4I", 1, index, 0, 0, 0)], units, index)
        warps = table(f"wptbl.dev0.sm{index}.cta0", 14, [struct.pack("<Q6I", pc, 1, 32, 32, 0, 1, 0)], blocks)
        lane = struct.pack("<2Q8I", pc, pc - cubin.address_of[kernel], 5, 37, 0, 0, ILLEGAL_ADDRESS, 0, 0, 0)
        lanes = table(f"lntbl.dev0.sm{index}.cta0.wp0", 15, [lane], warps)
        if count == 1:
            table("regs.dev0.sm0.cta0.wp0.ln0", 5, [bytes(4)] * 255, lanes)
            table("pred.dev0.sm0.cta0.wp0.ln0", 17, [bytes(4)] * 8, lanes)
    add(".strtab", 3, [b"\0Generated\0sm_90\0"], is_table=False)
    last = add(".shstrtab", 3, [names + b".shstrtab\0"], is_table=False)

    is_extended = len(sections) >= 0xFF00
    if is_extended:
        sections[0][5:7] = len(sections), last
    numbers = (0, 0xFFFF) if is_extended else (len(sections), last)
    header = struct.pack("<HHIQQQIHHHHHH", 4, 190, 1, 0, 0, len(data), 0, 64, 0, 0, 64, *numbers)
    data[:64] = b"\x7fELF\2\1\1\x33\7".ljust(16, b"\0") + header
    Path("generated.nvcudmp").write_bytes(data + b"".join(SECTION.pack(*section) for section in sections))


def output_of(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def view():
    return json.loads(output_of("rankstack", "report", "--format", "json", "generated.nvcudmp"))


def frames_at(cubin, kernel, pc):
    write_dump(cubin, kernel, [pc])
    return view()["groups"][0]["frames"]


def accesses(path, nvdisasm):
    """The function, the offset and nvdisasm's lines of each load and store of memory."""
    lines, is_fresh = [], True
    for text in output_of(nvdisasm, "--print-code", "--print-line-info-inline", path).splitlines():
        if text.startswith(".text."):
            function = text[6:-1]
        elif found := re.search(r'## File "[^"]*", line (\d+)', text):
            lines, is_fresh = ([] if is_fresh else lines) + [int(found[1])], False
        elif found := re.search(r"/\*([0-9a-f]{4,})\*/(.*)", text):
            is_fresh = True
            if re.search(r"\b(LD|ST)G?\.E", found[2]):
                yield function, int(found[1], 16), lines


def places_in_ptx(path):
    """For each load and store, the lines of its .loc and of the calls that it was inlined at."""
    places, callers_of, place = [], {}, []
    for text in Path(path).read_text().splitlines():
        if found := re.match(r"\s*\.loc\s+(\d+ (\d+) \d+)(?:.*inlined_at (\d+ \d+ \d+))?", text):
            place = callers_of[found[1]] = [int(found[2])] + callers_of.get(found[3], [])
        elif re.match(r"\s*(ld|st)\.(global\.|[usf]32)", text):
            places.append(place)
    return places


def lines(path, nvdisasm):
    """The innermost line is nvdisasm's, and each caller's line has that call in the source."""
    cubin = Cubin(path)
    found, agreed = [], 0
    for function, offset, expected in accesses(path, nvdisasm):
        frames = frames_at(cubin, function, cubin.address_of[function] + offset)
        found.append([frame["line"] for frame in frames])
        assert found[-1][0] == expected[0], (function, offset, frames, expected)
        agreed += found[-1] == expected and len(frames) > 2
        for callee, caller in zip(frames, frames[1:]):
            source = Path(caller["file"]).read_text().splitlines()[caller["line"] - 1]
            assert callee["function"].split("(")[0] + "(" in source and "__device__" not in source, (offset, frames)
    # With -lineinfo the PTX has the truth, which nvdisasm misses now and then. Each access in it is one in the code.
    ptx = Path(path).with_suffix(".ptx")
    if "inlined_at" in ptx.read_text():
        assert sorted(found) == sorted(places_in_ptx(ptx)), (sorted(found), sorted(places_in_ptx(ptx)))
        assert agreed >= 6, agreed
    print(len(found), "accesses,", sum(len(each) > 2 for each in found), "inlined twice")


def debugger(path, tools):
    """cuda-gdb takes the dump for a real one, and finds the same."""
    cubin = Cubin(path)
    function, offset, _ = [each for each in accesses(path, tools + "/nvdisasm") if "scatter" in each[0]][-1]
    frames = frames_at(cubin, function, cubin.address_of[function] + offset)
    told = output_of(tools + "/cuda-gdb", "-nx", "-batch", "-ex", "target cudacore generated.nvcudmp", "-ex", "bt")
    assert "Warp Illegal Address" in told and "block (0,0,0), thread (37,0,0)" in told, told
    line = re.search(r"triggered at PC .*?kernels\.cu:(\d+)", told)[1]
    assert frames[0]["line"] == int(line), (told, frames)
    print(view()["verdict"]["summary"])


def shapes(path):
    """Longer rows change nothing, and more than 65,279 sections can be read."""
    cubin = Cubin(path)
    kernel = next(name for name in cubin.address_of if "scatter" in name)
    start = cubin.address_of[kernel]
    views = []
    for growth in (0, 200):
        write_dump(cubin, kernel, [start + 0x40] * 3 + [start] * 22000, growth)
        views.append(view())
    assert views[0] == views[1], views
    print(*[finding["text"] for finding in views[0]["nodes"][0]["findings"]], sep="\n")


{"lines": lines, "debugger": debugger, "shapes": shapes}[sys.argv[1]](*sys.argv[2:])
