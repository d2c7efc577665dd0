"""Measures ingest and queries on SQLite, on one ClickHouse server and on two shards."""

import argparse
import contextlib
import json
import os
import pathlib
import socket
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Iterator

from fleet import Collector, Fleet, median_milliseconds, milliseconds, upload_rate

FIRST_PORT = 18300
QUERIES = [
    "summary",
    "flamegraph",
    "functions",
    "timeseries",
    "flamegraph?q=product=cc1plus,version=1.2,trigger=startup",
    "flamegraph?q=cores=8,version=1.2",
    "profiles",
    "spread?function=main&q=product=perl,version=1.2",
]
STATEMENT = (b"SELECT function, sum(self) FROM functions WHERE metric = 'cpu' AND "
             b"product = 'perl' GROUP BY 1 ORDER BY 2 DESC LIMIT 20")
CONFIG = """<yandex>
<listen_host>127.0.0.1</listen_host><http_port>{port}</http_port><tcp_port>{native}</tcp_port>
<path>{folder}/</path><logger><level>warning</level><console>1</console></logger>
<mark_cache_size>1073741824</mark_cache_size><users_config>config.xml</users_config>
<profiles><default/></profiles><quotas><default/></quotas>
<users><default><password/><networks><ip>127.0.0.1</ip></networks>
<profile>default</profile><quota>default</quota></default></users>
<remote_servers><bench>{shards}</bench></remote_servers>
</yandex>"""


def ask(port: int, statement: str) -> str:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(f"http://127.0.0.1:{port}", statement.encode()) as reply:
        return str(reply.read().decode())


@contextlib.contextmanager
def server(port: int, ports: list[int]) -> Iterator[int]:
    shards = "".join(f"<shard><replica><host>127.0.0.1</host><port>{each + 1}</port></replica>"
                     "</shard>" for each in ports)
    with tempfile.TemporaryDirectory() as folder:
        config = pathlib.Path(folder, "config.xml")
        config.write_text(CONFIG.format(port=port, native=port + 1, folder=folder, shards=shards))
        with subprocess.Popen(["/usr/sbin/clickhouse-server", f"--config-file={config}"],
                              stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            try:
                while process.poll() is None:
                    with socket.socket() as probe:
                        if probe.connect_ex(("127.0.0.1", port + 1)) == 0:
                            break
                    time.sleep(0.05)
                yield process.pid
            finally:
                process.kill()


def cpu_seconds(pids: list[int]) -> float:
    stats = [pathlib.Path(f"/proc/{pid}/stat").read_text().rsplit(")")[-1].split() for pid in pids]
    return sum(int(fields[11]) + int(fields[12]) for fields in stats) / os.sysconf("SC_CLK_TCK")


def stored_profiles(collector: Collector) -> int:
    """A query is refused while its collector has a long backlog to ship."""
    while True:
        try:
            return int(json.loads(collector.get("summary"))["profiles"])
        except RuntimeError as error:
            if "still on their way" not in str(error):
                raise


def measure_ingest(fleet: Fleet, collector: Collector, uploads: pathlib.Path,
                   servers: list[int]) -> int:
    start = time.perf_counter()
    rate = upload_rate(fleet.start_sending(collector, uploads))
    profiles = stored_profiles(collector)
    print(f"{profiles} profiles: {rate:.0f} a second acknowledged, "
          f"{profiles / (time.perf_counter() - start):.0f} a second until all can be queried")
    print(f"CPU per profile: {cpu_seconds([collector.pid]) / profiles * 1e6:.0f} us in the "
          f"collector, {cpu_seconds(servers) / profiles * 1e6:.0f} us in ClickHouse")
    return profiles


def measure_queries(collector: Collector) -> None:
    print(f"{milliseconds(lambda: collector.get('flamegraph')):9.0f} ms  the first flamegraph")
    print(f"{milliseconds(lambda: collector.request('POST', 'rebuild', b'')):9.0f} ms  rebuild")
    for query in QUERIES:
        print(f"{median_milliseconds(lambda: collector.get(query)):9.0f} ms  {query}")
    print(f"{milliseconds(lambda: collector.request('POST', 'sql', STATEMENT)):9.0f} ms  sql")
    print(f"{collector.peak_megabytes():9.0f} MB  in the collector")


def print_sizes(ports: list[int], profiles: int) -> None:
    for table in "profiles", "claims", "content", "rollups", "census":
        size = sum(int(ask(port, "SELECT sum(bytes_on_disk) FROM system.parts WHERE active AND "
                                 f"table LIKE '{table}%'")) for port in ports)
        print(f"{size / profiles:9.0f} bytes a profile in {table}")


def measure(fleet: Fleet, shards: int, uploads: pathlib.Path) -> None:
    ports = [FIRST_PORT + 2 * i for i in range(shards)]
    options = [f"--clickhouse=http://127.0.0.1:{port}" for port in ports]
    options += ["--clickhouse-cluster=bench"] if shards > 1 else []
    database = fleet.scratch_database()
    print(f"{shards} shards" if shards else "SQLite")
    fleet.add_symbols(database)
    with contextlib.ExitStack() as stack:
        servers = [stack.enter_context(server(port, ports)) for port in ports]
        collector = stack.enter_context(fleet.serve(database, *options))
        profiles = measure_ingest(fleet, collector, uploads, servers)
        measure_queries(collector)
        if shards:
            print_sizes(ports, profiles)
    print(f"{database.stat().st_size / profiles:9.0f} bytes a profile in the collector's file")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=pathlib.Path)
    parser.add_argument("data", type=pathlib.Path)
    parser.add_argument("--profiles", type=int, default=50000)
    parser.add_argument("--shards", type=int, action="append")
    arguments = parser.parse_args()
    fleet = Fleet(arguments.build.resolve(), arguments.data.resolve())
    for shards in arguments.shards or range(3):
        measure(fleet, shards, fleet.made("wire", f"--profiles={arguments.profiles}"))


if __name__ == "__main__":
    main()
