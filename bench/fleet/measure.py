"""Measures the collector on a fleet's profiles, beside `go tool pprof` and ClickHouse."""

import concurrent.futures
import functools
import pathlib
import shutil
import statistics
import subprocess
import time

import corners
from fleet import HERE, Collector, Fleet, median_milliseconds, milliseconds, run_parts, upload_rate

PROFILES = 100_000
SAMPLES = PROFILES * 300
PEER_FILES = 1000
QUERIES = [
    "flamegraph",
    "functions",
    "timeseries",
    "timeseries?function=main",
    "labels/version",
    "flamegraph?q=product=cc1plus,version=1.2,trigger=startup",
    "flamegraph?from=now-7d",
    "flamegraph?q=cores=8,version=1.2",
]
VIEW_QUERIES = [
    "SELECT function, sum(self) FROM functions WHERE {} GROUP BY 1 ORDER BY 2 DESC LIMIT 20",
    "SELECT stack, value FROM callstacks WHERE {} ORDER BY 2 DESC LIMIT 20",
    "SELECT sum(value) FROM callstacks WHERE {} AND stack GLOB '*;Perl_sv_clear'",
]
MEMORY_QUERIES = "flamegraph", "functions", "labels/session", "timeseries", "profiles"


@functools.cache
def pprof_rate(build: pathlib.Path, folder: pathlib.Path) -> float:
    files = list(pprof_files(Fleet(build, folder)).iterdir())
    command = ["go", "tool", "pprof", "-proto", "-symbolize=none", "-output=/dev/null"]
    rate = len(files) * 1000 / milliseconds(
        lambda: subprocess.run([*command, *map(str, files)], check=True, capture_output=True))
    print(f"go tool pprof merges {rate:.0f} files a second")
    return rate


def pprof_files(fleet: Fleet) -> pathlib.Path:
    return fleet.made("pprof-files", f"--count={PEER_FILES}")


def send_all(fleet: Fleet, form: str, uploads: pathlib.Path) -> pathlib.Path:
    peer = pprof_rate(fleet.build, fleet.folder)
    database = fleet.scratch_database()
    fleet.add_symbols(database)
    with fleet.serve(database) as collector:
        rate = upload_rate(fleet.start_sending(collector, uploads))
        print(f"ingest as {form}: {rate:.0f} profiles a second, {rate / peer:.1f} times the peer; "
              f"{collector.peak_megabytes():.0f} MB")
    return database


def measure_ingest(fleet: Fleet) -> None:
    ours = send_all(fleet, "wire", fleet.made("wire")).stat().st_size / SAMPLES
    theirs = statistics.mean(path.stat().st_size for path in pprof_files(fleet).iterdir()) / 300
    print(f"database: {ours:.2f} bytes a sample, 1/{theirs / ours:.2f} of pprof's {theirs:.1f}")


def measure_pprof(fleet: Fleet) -> None:
    send_all(fleet, "pprof", fleet.made("pprof", "--profiles=10000"))


def clickhouse_milliseconds(fleet: Fleet) -> float:
    def install(path: pathlib.Path) -> None:
        subprocess.run(["npm", "install", "--silent", "--prefix", path, "chdb@3.4.0"],
                       check=True)

    script = shutil.copy(HERE / "group_by.mjs", fleet.kept("chdb", install))
    return float(subprocess.check_output(["node", script, fleet.made("stack-ids")]))


def time_views(collector: Collector, database: pathlib.Path) -> None:
    for query in VIEW_QUERIES:
        sql = query.format("version = '1.2' AND metric = 'cpu'")
        shell = median_milliseconds(lambda: corners.quietly("sqlite3", "-readonly", database, sql))
        posted = median_milliseconds(lambda: collector.request("POST", "sql", sql.encode()))
        print(f"{shell:9.1f} ms in sqlite3, {posted:.1f} ms by POST  {sql}")


def measure_queries(fleet: Fleet) -> None:
    print(f"ClickHouse's GROUP BY of {SAMPLES} stack ids: {clickhouse_milliseconds(fleet):.0f} ms")
    for copies in 1, 10:
        with fleet.serve(fleet.database(PROFILES, copies)) as collector:
            first = milliseconds(lambda: collector.get("flamegraph"))
            print(f"{PROFILES * copies} profiles: the first flame graph takes {first:.0f} ms")
            collector.wait_until_idle()
            for query in QUERIES:
                print(f"{median_milliseconds(lambda: collector.get(query)):9.1f} ms  {query}")
            time_views(collector, fleet.database(PROFILES, copies))
            print(f"{collector.peak_megabytes():9.0f} MB")


def time_flame_graph(collector: Collector) -> float:
    time.sleep(0.3)
    return milliseconds(lambda: collector.get("flamegraph"))


def measure_busy(fleet: Fleet) -> None:
    database = fleet.scratch_database()
    uploads = fleet.made("wire", f"--first={PROFILES}", "--count=40000")
    shutil.copy(fleet.database(PROFILES), database)
    with fleet.serve(database) as collector:
        collector.wait_until_idle()
        hot = median_milliseconds(lambda: collector.get("flamegraph"))
        quiet = statistics.median(time_flame_graph(collector) for _ in range(20))
        sender = fleet.start_sending(collector, uploads)
        times = []
        log_bytes = 0
        while sender.poll() is None:
            times.append(time_flame_graph(collector))
            log_bytes = max(log_bytes, pathlib.Path(f"{database}-wal").stat().st_size)
        print(f"flame graph: {quiet:.1f} ms when quiet ({hot:.1f} back to back), "
              f"{statistics.median(times):.1f} ms (at worst {max(times):.0f}) during "
              f"{upload_rate(sender):.0f} uploads a second; log at most {log_bytes / 1e6:.0f} MB; "
              f"{collector.peak_megabytes():.0f} MB of memory")


def ask_about_everything(collector: Collector) -> None:
    for query in MEMORY_QUERIES:
        print(f"{milliseconds(lambda: collector.get(query)):9.0f} ms  {query}; "
              f"at most {collector.peak_megabytes():.0f} MB so far")


def measure_memory(fleet: Fleet) -> None:
    uploads = fleet.made("wire", "--profiles=1000000", "--samples=5", "--ever-new")
    database = fleet.scratch_database()
    fleet.add_symbols(database)
    with fleet.serve(database) as collector:
        rate = upload_rate(fleet.start_sending(collector, uploads))
        print(f"a million label values and five million stacks, at {rate:.0f} profiles a second: "
              f"at most {collector.peak_megabytes():.0f} MB")
        ask_about_everything(collector)
        with concurrent.futures.ThreadPoolExecutor() as pool:
            list(pool.map(collector.get, MEMORY_QUERIES))
        print(f"all of them at once: at most {collector.peak_megabytes():.0f} MB")


if __name__ == "__main__":
    run_parts(__doc__, {"ingest": measure_ingest, "pprof": measure_pprof,
                        "queries": measure_queries, "busy": measure_busy,
                        "memory": measure_memory, "corners": corners.measure})
