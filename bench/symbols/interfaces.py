"""Times the commands and requests that hand over symbols, each to its end on disk."""

import collections
import json
import os
import statistics
import subprocess
import tempfile
import time

from compare import build_id_of, output, pick_addresses, read_arguments, read_functions


def varint(number: int) -> bytes:
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + varint(number >> 7)


def message(*fields: tuple[int, int | bytes]) -> bytes:
    return b"".join(
        varint(tag << 3) + varint(value)
        if isinstance(value, int)
        else varint(tag << 3 | 2) + varint(len(value)) + value
        for tag, value in fields
    )


def pprof_of(path: str, count: int) -> bytes:
    """A sample at each address, for a library whose code lies at the same offset in its file."""
    addresses = list(enumerate(pick_addresses(read_functions(path), count), 1))
    strings = ["", "samples", "count", "library.so", build_id_of(path)]
    return message(
        (1, message((1, 1), (2, 2))),
        *((2, message((1, number), (2, 1))) for number, _ in addresses),
        (3, message((1, 1), (3, 1 << 40), (5, 3), (6, 4))),
        *((4, message((1, number), (2, 1), (3, address))) for number, address in addresses),
        *((6, text.encode()) for text in strings),
    )


def timed(*command: str) -> float:
    started = time.monotonic()
    output(list(command))
    return time.monotonic() - started


def time_post(program: str, path: str) -> float:
    command = [program, "serve", "--db", "posted.db", "--listen", "127.0.0.1:0"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as collector:
        try:
            assert collector.stdout
            url = collector.stdout.readline().split()[-1] + "/api/v1/symbols"
            return timed("curl", "-sf", "--noproxy", "*", "-X", "POST", "-T", path, url)
        finally:
            collector.terminate()


def time_adding(program: str, path: str, profile: bytes) -> dict[str, float]:
    with open("profile.pb", "wb") as file:
        file.write(profile)
    output([program, "import", "--db", "late.db", "profile.pb"])
    seconds = {
        "symbols add": timed(program, "symbols", "add", path),
        "symbols add, again": timed(program, "symbols", "add", path),
        "symbols add, naming stored addresses": timed(
            program, "symbols", "add", "--db", "late.db", path
        ),
        "POST symbols": time_post(program, path),
    }
    summary = json.loads(output([program, "summary", "--db", "late.db", "--json"]))
    assert summary["quality"]["named"] > 0.999, summary
    return seconds


def time_run(program: str) -> dict[str, float]:
    """The compiler and libc are all that the run loads of any size."""
    compile_once = ["g++", "-fsyntax-only", "-x", "c++", "-include", "string", os.devnull]
    run = [program, "run", "--quiet", "--", *compile_once]
    return {
        "alone": timed(*compile_once),
        "under run, with a new database": timed(*run),
        "under run, with its symbols known": timed(*run),
    }


def main() -> None:
    arguments = read_arguments()
    program = os.path.abspath(arguments.program)
    paths = [os.path.abspath(path) for path in arguments.files] if arguments.rounds else []
    profiles = {path: pprof_of(path, arguments.addresses) for path in paths}
    results: dict[str, dict[str, list[float]]] = collections.defaultdict(dict)
    for _ in range(arguments.rounds):
        for subject in [*paths, "g++ -fsyntax-only"]:
            with tempfile.TemporaryDirectory() as folder:
                os.chdir(folder)
                profile = profiles.get(subject)
                seconds = time_adding(program, subject, profile) if profile else time_run(program)
            for name, value in seconds.items():
                results[subject].setdefault(name, []).append(value)
    for subject, rows in results.items():
        print(subject)
        for name, values in rows.items():
            print(f"  {name:38} {statistics.median(values):7.3f} s")


if __name__ == "__main__":
    main()
