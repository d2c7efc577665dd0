"""What the fleet's benchmarks share: generated data, a collector, timing and a command line."""

import argparse
import contextlib
import dataclasses
import http.client
import pathlib
import re
import statistics
import subprocess
import time
import urllib.parse
from collections.abc import Callable, Iterator, Mapping

HERE = pathlib.Path(__file__).resolve().parent


@dataclasses.dataclass
class Collector:
    url: str
    pid: int

    def get(self, path: str) -> bytes:
        return self.request("GET", path, None)

    def request(self, method: str, path: str, body: bytes | None) -> bytes:
        connection = http.client.HTTPConnection(urllib.parse.urlsplit(self.url).netloc)
        connection.request(method, "/api/v1/" + urllib.parse.quote(path, safe="/?=&,~"), body)
        response = connection.getresponse()
        reply = response.read()
        connection.close()
        if response.status != 200:
            raise RuntimeError(f"{path}: {response.status} {reply!r}")
        return reply

    def peak_megabytes(self) -> float:
        status = pathlib.Path(f"/proc/{self.pid}/status").read_text()
        return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1024

    def wait_until_idle(self) -> None:
        def ticks() -> int:
            fields = pathlib.Path(f"/proc/{self.pid}/stat").read_text().rsplit(")")[-1].split()
            return int(fields[11]) + int(fields[12])

        before = -10
        while ticks() - before > 2:
            before = ticks()
            time.sleep(1.5)


@dataclasses.dataclass
class Fleet:
    """A build, and a folder that keeps whatever was generated from one set of recordings."""

    build: pathlib.Path
    folder: pathlib.Path
    programs: str = "tuned"

    @property
    def fieldprof(self) -> pathlib.Path:
        return self.build / "fieldprof"

    def kept(self, name: str, fill: Callable[[pathlib.Path], object]) -> pathlib.Path:
        path = self.folder / name
        if not path.exists():
            partial = self.folder / (name + ".partial")
            subprocess.run(["rm", "-rf", partial], check=True)
            self.folder.mkdir(parents=True, exist_ok=True)
            fill(partial)
            partial.rename(path)
        return path

    def make_command(self, form: str, output: pathlib.Path, *options: str) -> list[str]:
        recordings = self.kept("recordings", lambda path: subprocess.run(
            [HERE / "record", self.build, path, self.programs], check=True))
        return [str(self.build / "bench/fleet/make"), *options, str(recordings), form, str(output)]

    def made(self, form: str, *options: str) -> pathlib.Path:
        return self.kept(form + "".join(options), lambda path: subprocess.run(
            self.make_command(form, path, *options), check=True))

    def add_symbols(self, database: pathlib.Path) -> None:
        subprocess.run([self.fieldprof, "symbols", "add", "--db", database, self.made("symbols")],
                       check=True, capture_output=True)

    def database(self, profiles: int, copies: int = 1) -> pathlib.Path:
        def fill(path: pathlib.Path) -> None:
            self.add_symbols(path)
            subprocess.run(self.make_command("database", path, f"--profiles={profiles}",
                                             f"--copies={copies}"), check=True)

        return self.kept(f"{profiles * copies}.db", fill)

    def scratch_database(self) -> pathlib.Path:
        for path in self.folder.glob("scratch.db*"):
            path.unlink()
        return self.folder / "scratch.db"

    @contextlib.contextmanager
    def serve(self, database: pathlib.Path, *options: str) -> Iterator[Collector]:
        with subprocess.Popen(
            [self.fieldprof, "serve", "--db", database, "--listen", "127.0.0.1:0", *options],
            stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True,
        ) as process:
            assert process.stdout
            try:
                yield Collector(process.stdout.readline().split()[-1], process.pid)
            finally:
                process.terminate()

    def start_sending(self, collector: Collector, uploads: pathlib.Path) -> "subprocess.Popen[str]":
        with uploads.open("rb") as source:
            return subprocess.Popen(
                [self.build / "bench/fleet/send", collector.url + "/api/v1/profiles"],
                stdin=source, stdout=subprocess.PIPE, text=True)


def upload_rate(sender: "subprocess.Popen[str]") -> float:
    uploads, seconds = sender.communicate()[0].split()
    return int(uploads) / float(seconds)


def milliseconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1000


def median_milliseconds(work: Callable[[], object], budget_ms: float = 1000) -> float:
    """Runs it up to nine times, while the budget lasts."""
    times: list[float] = []
    while len(times) < 9 and sum(times) < budget_ms:
        times.append(milliseconds(work))
    return statistics.median(times)


def run_parts(description: str, parts: Mapping[str, Callable[[Fleet], None]]) -> None:
    """Runs the parts that the command line names, or all of them."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("build", type=pathlib.Path)
    parser.add_argument("data", type=pathlib.Path)
    parser.add_argument("parts", nargs="*", choices=[*parts, "all"], default="all")
    arguments = parser.parse_args()
    for part in parts if "all" in arguments.parts else arguments.parts:
        parts[part](Fleet(arguments.build.resolve(), arguments.data.resolve()))
