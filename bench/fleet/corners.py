"""Times every command, REST call, SQL view, import and export, on a tiny and a large database."""

import json
import pathlib
import shlex
import shutil
import subprocess

from fleet import Collector, Fleet, median_milliseconds

SIZES = 30, 100_000
SLICE = "product=node,version=1.2,trigger=startup"
BASE = "product=node,version=1.1,trigger=startup"
EXPORTS = "folded", "pprof", "speedscope", "cpuprofile", "svg", "html"
REST = [
    "summary", "functions", "callstacks", "flamegraph", "flamegraph?invert=1",
    "flamegraph?focus={function}", "flamegraph?by=module", "flamegraph?hide=v8::.*",
    "flamegraph?from=now-7d", "flamegraph?q=cores=8", "flamegraph?q=install={install}",
    "lines?function={function}", "timeseries", "timeseries?function={function}",
    "timeseries?step=1h", "labels", "labels/version", "labels/install", "profiles",
    "profiles/{profile}", "markers", "symbols/missing", "landmarks?q={slice}",
    "spread?function={function}&q={slice}", "diff?base={base}&q={slice}", "regressions",
    *(f"export?format={name}&q={{slice}}" for name in EXPORTS),
    "export?format=firefox&profile={profile}",
]
SQL = [
    "SELECT version, count(*) FROM profiles GROUP BY 1",
    "SELECT function, sum(self) FROM functions WHERE version = '1.2' AND metric = 'cpu' "
    "GROUP BY 1 ORDER BY 2 DESC LIMIT 20",
    "SELECT stack, value FROM callstacks WHERE version = '1.2' AND metric = 'cpu' "
    "ORDER BY 2 DESC LIMIT 20",
]
COMMANDS = [
    "summary", "top", "tree", "profiles", "labels", "top --lines {function}", "landmarks {slice}",
    "spread {function} {slice}", "peers {profile}", "diff {base} {slice}", "regressions",
    "sql 'SELECT function, count(*) FROM samples(\"{slice}\") GROUP BY 1'",
    "token add --role read", "sampling list",
]
ONCE = "import {files}", "backup {backup}", "check", "delete install={install}", "rebuild"


def quietly(*command: str | pathlib.Path) -> None:
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def find_subjects(collector: Collector) -> dict[str, str]:
    profile = json.loads(collector.get("profiles?limit=1&q=product=node"))["profiles"][0]
    function = json.loads(collector.get("functions?limit=1&q=product=node"))["functions"][0]
    return {"slice": SLICE, "base": BASE, "profile": profile["id"], "function": function["name"],
            "install": profile["labels"]["install"]}


def time_all(fleet: Fleet, size: int) -> dict[str, float]:
    database = fleet.scratch_database()
    times = {}

    def time_command(command: str, where: str, budget_ms: float = 500) -> None:
        words = [word.format(**subjects) for word in shlex.split(command)]
        times[f"`fieldprof {command}`{where}"] = median_milliseconds(
            lambda: quietly(fleet.fieldprof, *words, "--db", database), budget_ms)

    shutil.copy(fleet.database(size), database)
    with fleet.serve(database) as collector:
        collector.wait_until_idle()
        subjects = find_subjects(collector) | {
            "files": str(fleet.made("pprof-files", "--count=1") / "0.pb.gz"),
            "backup": f"{database}-copy"}
        for path in REST:
            times[f"`GET {path}`"] = median_milliseconds(
                lambda: collector.get(path.format(**subjects)), 500)
        for query in SQL:
            times[f"`sqlite3`: `{query}`"] = median_milliseconds(
                lambda: quietly("sqlite3", "-readonly", database, query), 500)
        for command in COMMANDS:
            time_command(command, "")
    time_command("top", ", no collector")
    time_command("top {slice}", ", no collector")
    for command in ONCE:
        time_command(command, ", no collector", budget_ms=0.001)
    return times


def measure(fleet: Fleet) -> None:
    untuned = Fleet(fleet.build, fleet.folder / "other", "other")
    tiny, large = (time_all(untuned, size) for size in SIZES)
    print(f"| what | {SIZES[0]} profiles, ms | {SIZES[1]:,} profiles, ms |\n|---|--:|--:|")
    for what in tiny:
        print(f"| {what} | {tiny[what]:,.0f} | {large[what]:,.0f} |")
