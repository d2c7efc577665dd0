"""Symbolizes random addresses inside functions, beside llvm-symbolizer and addr2line.

Our time and memory include converting the debug file, which a collector does only once.
"""

import argparse
import collections
import glob
import os
import random
import re
import statistics
import subprocess
import tempfile
import time
from typing import NamedTuple

Frame = tuple[str, str, int]  # function, file, line
SEED = 1
SHOWN_DIFFERENCES = 5
SUFFIX = re.compile(r"(\.(cold|localalias|(isra|part|constprop|lto_priv|llvm)\.\d+)|@).*")


class Symbol(NamedTuple):
    start: int
    size: int
    name: str


def output(command: list[str], text: str = "") -> str:
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout


def build_id_of(path: str) -> str:
    return output(["readelf", "-n", path]).split("Build ID:")[1].split()[0]


def default_files() -> list[str]:
    build_id = build_id_of(output(["cc", "-print-file-name=libc.so.6"]).strip())
    libc = f"/usr/lib/debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug"
    return [libc, glob.glob("/usr/lib/*/debug/libstdc++.so.6.*[0-9]")[0]]


def read_functions(path: str) -> list[Symbol]:
    rows = (line.split() for line in output(["readelf", "-sW", path]).splitlines())
    return [
        Symbol(int(row[1], 16), int(row[2], 0), SUFFIX.sub("", row[7]))
        for row in rows
        if len(row) > 7 and row[3] in ("FUNC", "IFUNC") and row[6] != "UND" and row[2] != "0"
    ]


def pick_addresses(functions: list[Symbol], count: int) -> list[int]:
    """Each byte of code is as likely."""
    generator = random.Random(SEED)
    ranges = sorted({(function.start, function.size) for function in functions})
    picks = generator.choices(ranges, [size for _, size in ranges], k=count)
    return [start + generator.randrange(size) for start, size in picks]


def measure(command: list[str], addresses: str) -> tuple[float, float, float]:
    """Seconds on the clock and of CPU, and peak MiB."""
    with tempfile.NamedTemporaryFile("r") as report, open(addresses, "rb") as source:
        started = time.monotonic()
        timed = ["time", "-f", "%U %S %M", "-o", report.name, *command]
        quiet = subprocess.DEVNULL
        subprocess.run(timed, stdin=source, stdout=quiet, stderr=quiet, check=True)
        seconds = time.monotonic() - started
        user, system, kilobytes = map(float, report.read().split())
    return seconds, user + system, kilobytes / 1024


def read_stacks(text: str) -> list[list[Frame]]:
    stacks = []
    for block in text.strip().split("\n\n"):
        lines = block.split("\n")
        places = (re.match(r"(.*?):(\d+)(:\d+)?$", place) for place in lines[1::2])
        stacks.append([(n, p[1], int(p[2])) for n, p in zip(lines[::2], places) if p])
    return stacks


def demangle(names: set[str]) -> dict[str, str]:
    """Without parameters, and with the short forms such as std::string that fieldprof keeps."""
    ordered = sorted(names)
    plain = "".join(SUFFIX.sub("", name) + "\n" for name in ordered)
    readable = output(["c++filt", "--no-params", "--no-verbose", "--no-recurse-limit"], plain)
    return dict(zip(ordered, readable.splitlines()))


def same_place(ours: Frame, theirs: Frame) -> bool:
    """Without a line, a file means nothing. LLVM 14 repeats a relative folder in front."""
    tail = re.sub(r"^(\.\./)+", "", os.path.normpath(theirs[1]))
    return ours[2] == theirs[2] and (not ours[2] or f"/{tail}".endswith("/" + ours[1].lstrip("/")))


def compare_stack(ours: list[Frame], theirs: list[Frame], starts: dict[str, set[int]]) -> str:
    if len(ours) != len(theirs):
        return "differ in depth"
    if not all(map(same_place, ours, theirs)):
        return "differ in file or line"
    verdict = "agree exactly"
    for (name, _, _), (other, _, _) in zip(ours, theirs):
        if name == other:
            continue
        if starts[name] & starts[other]:
            verdict = "agree, under another ELF symbol of the same address"
        elif name.endswith(("::" + other, other.removeprefix("__GI_"))):
            verdict = "agree, with the scope added or glibc's __GI_ dropped"
        else:
            return "differ in name"
    return verdict


def report_agreement(
    ours: list[list[Frame]], theirs: list[list[Frame]], functions: list[Symbol], picks: list[int]
) -> None:
    readable = demangle({f[0] for stack in theirs for f in stack} | {f.name for f in functions})
    starts: dict[str, set[int]] = collections.defaultdict(set)
    for function in functions:
        starts[readable[function.name]].add(function.start)
    verdicts = collections.defaultdict(list)
    for our, their, address in zip(ours, theirs, picks, strict=True):
        their = [(readable[name], file, line) for name, file, line in their]
        verdicts[compare_stack(our, their, starts)].append((address, our, their))
    agreed = sum(len(cases) for verdict, cases in verdicts.items() if verdict.startswith("agree"))
    print(f"  frames agree with llvm-symbolizer on {agreed / len(picks):.3%}")
    for verdict, cases in sorted(verdicts.items()):
        print(f"  {len(cases):8} {verdict}")
        if os.environ.get("VERBOSE") and verdict.startswith("differ"):
            for address, our, their in cases[:SHOWN_DIFFERENCES]:
                print(f"{address:#x}\n  ours   {our}\n  theirs {their}")


def bench(program: str, path: str, count: int, rounds: int) -> None:
    functions = read_functions(path)
    picks = pick_addresses(functions, count)
    addresses = "".join(f"{address:#x}\n" for address in picks)
    tools = {
        "fieldprof": [program, path, "/usr/lib/debug"],
        "llvm-symbolizer": ["llvm-symbolizer", f"--obj={path}"],
        "addr2line": ["addr2line", "--functions", "--inlines", "--demangle", "--exe", path],
    }
    print(f"{path} ({os.path.getsize(path) / 2**20:.1f} MiB), {count:,} addresses")
    with tempfile.NamedTemporaryFile("w") as listed:
        listed.write(addresses)
        listed.flush()
        runs = [[measure(tool, listed.name) for tool in tools.values()] for _ in range(rounds)]
    for name, results in zip(tools, zip(*runs)):
        seconds, cpu, memory = map(statistics.median, zip(*results))
        print(f"  {name:16} {seconds:7.3f} s {cpu:7.2f} s of CPU {memory:7.1f} MiB", flush=True)
    ours = read_stacks(output(tools["fieldprof"], addresses))
    theirs = read_stacks(output([*tools["llvm-symbolizer"], "--no-demangle"], addresses))
    report_agreement(ours, theirs, functions, picks)


def read_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser()
    parser.add_argument("program")
    parser.add_argument("files", nargs="*", help="debug files, or unstripped ones")
    parser.add_argument("--addresses", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=5, help="0 only compares the frames")
    arguments = parser.parse_intermixed_args()
    arguments.files = arguments.files or default_files()
    return arguments


def main() -> None:
    arguments = read_arguments()
    for path in arguments.files:
        bench(arguments.program, path, arguments.addresses, arguments.rounds)


if __name__ == "__main__":
    main()
