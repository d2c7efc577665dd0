"""Times the analyses beside `go tool pprof`, and measures how often they are right."""

import json
import os
import pathlib
import subprocess
from typing import Any

from fleet import Fleet, median_milliseconds, milliseconds, run_parts

PROFILES = 100_000
PEER_FILES = 1000
PRODUCTS = 3  # profiles go to them in turn, and cc1plus is the first
# A ninth of the fleet each.
BASE = "product=cc1plus,memory_gb=8"
CANDIDATE = "product=cc1plus,memory_gb=16"
BOTH = "product=cc1plus,memory_gb=~8|16"
QUERIES = [
    (f"diff?base={BASE}&q={CANDIDATE}&nodes=2000", ["diff", BASE, CANDIDATE]),
    (f"spread?function=ggc_internal_alloc&q={BOTH}", ["spread", "ggc_internal_alloc", BOTH]),
    (f"landmarks?q={BOTH}", ["landmarks", BOTH]),
    (f"regressions?q={BOTH}", ["regressions", BOTH]),
]
FIREFOX_TRIALS = {"dozens": 200, "hundreds": 100, "thousands": 120, "detection": 160, "moves": 30,
                  "regressions": 20}
REAL_TRIALS = 10
DOZEN = 12


def ask(fleet: Fleet, database: pathlib.Path, *arguments: str) -> Any:
    return json.loads(subprocess.check_output(
        [fleet.fieldprof, *arguments, "--db", database, "--json"]))


def pprof_milliseconds_per_file(fleet: Fleet) -> float:
    folder = fleet.made("pprof-files", f"--count={PEER_FILES * PRODUCTS}")
    files = [str(folder / f"{number * PRODUCTS}.pb.gz") for number in range(PEER_FILES)]
    command = ["go", "tool", "pprof", "-proto", "-symbolize=none", "-output=/dev/null", *files]
    return milliseconds(
        lambda: subprocess.run(command, check=True, capture_output=True)) / PEER_FILES


def measure_speed(fleet: Fleet) -> None:
    database = fleet.database(PROFILES)
    profiles = ask(fleet, database, "summary", BOTH)["profiles"]
    peer = profiles * pprof_milliseconds_per_file(fleet)
    print(f"go tool pprof would merge these {profiles} profiles in {peer / 1000:.0f} s")

    def report(name: str, ours: float) -> None:
        print(f"{ours:9.0f} ms  1/{peer / ours:.0f}  {name}")

    for _, arguments in QUERIES:
        report(f"fieldprof {arguments[0]}",
               median_milliseconds(lambda: ask(fleet, database, *arguments), 4000))
    with fleet.serve(database) as collector:
        collector.wait_until_idle()
        for path, arguments in QUERIES:
            report(f"GET {arguments[0]}", median_milliseconds(lambda: collector.get(path), 3000))
        print(f"the collector took at most {collector.peak_megabytes():.0f} MB")


def measure_runs(fleet: Fleet) -> None:
    workload = fleet.build / "bench/analysis/workload"
    rounds = subprocess.check_output([workload], text=True).strip()
    found = quiet = 0
    for _ in range(REAL_TRIALS):
        database = fleet.scratch_database()
        for version, parse_ms in DOZEN * [("base", "120"), ("equal", "120"), ("slow", "156")]:
            subprocess.run([fleet.fieldprof, "run", "--quiet", "--db", database, "--version",
                            version, "--", workload, rounds, parse_ms], check=True)
        slow = ask(fleet, database, "diff", "version=base", "version=slow")["changes"][0]
        equal = ask(fleet, database, "diff", "version=base", "version=equal")
        found += slow["name"] == "parse_document" and slow["significant"]
        quiet += not any(row["significant"]
                         for row in [equal["total"], *equal["changes"], *equal["paths"]])
    print(f"of {REAL_TRIALS} trials with {DOZEN} runs a side, the slowdown was first and "
          f"significant in {found}, and equal builds showed nothing in {quiet}")


def simulate(fleet: Fleet, part: str, trials: int, *files: pathlib.Path) -> None:
    subprocess.run([str(fleet.build / "bench/analysis/simulate"), part, str(trials), "1", *files],
                   check=True)


def measure_firefox(fleet: Fleet) -> None:
    files = sorted(pathlib.Path(os.environ["FIELDPROF_SAMPLES"]).glob("firefox-startup/*.gz"))
    for part, trials in FIREFOX_TRIALS.items():
        simulate(fleet, part, trials, *files)


def measure_compiler(fleet: Fleet) -> None:
    stacks = fleet.kept("cc1plus.pb.gz", lambda path: subprocess.run(
        [fleet.fieldprof, "export", "--db", fleet.database(PROFILES), "--format", "pprof",
         "--metric", "samples", "-o", path, "product=cc1plus,version=1.0"], check=True))
    simulate(fleet, "detection", 80, stacks)


if __name__ == "__main__":
    run_parts(__doc__, {"speed": measure_speed, "runs": measure_runs, "firefox": measure_firefox,
                        "compiler": measure_compiler})
