"""Runs the example editor and a collector through restarts and outages.

Exits with 0 if memory and descriptors stayed flat and the totals match.
"""

import argparse
import asyncio
import collections
import json
import os
import random
import re
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

from network import Network, State

FRAME_PAUSE_MS = 200
SHORT_RUN_FRAMES = 10
STEP_S = 10
# The collector is restarted only in this first part, so that one process is left to measure.
RESTARTING_SHARE = 1 / 3
RESTART_EVERY_STEPS = 5
ALLOWED_GROWTH_KB = 1024
ALLOWED_CPU_ERROR = 0.05


class Usage(NamedTuple):
    memory_kb: int
    descriptors: int


def usage_of(pid: int) -> Usage:
    """Anonymous memory, and the descriptors of all threads, some of which have their own table."""
    process = Path(f"/proc/{pid}")
    memory_kb = int((process / "status").read_text().split("RssAnon:")[1].split()[0])
    descriptors = set()
    for link in process.glob("task/*/fd/*"):
        try:
            descriptors.add((link.name, os.readlink(link)))
        except OSError:
            continue
    return Usage(memory_kb, len(descriptors))


def has_ended(process: subprocess.Popen[bytes]) -> bool:
    """Leaves the process unreaped, so that its CPU time can still be read."""
    return bool(os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT))


class Trial:
    def __init__(self, build: Path, minutes: float, window_ms: int, memory: str) -> None:
        self.build = build
        self.seconds = minutes * 60
        self.window_ms = window_ms
        self.memory = memory
        self.port = 0
        self.url = ""
        self.restarts = 0
        self.editors: list[subprocess.Popen[bytes]] = []
        self.runs = 0
        self.frames = 0
        self.main_thread_ns = 0
        self.usage: dict[str, list[Usage]] = collections.defaultdict(list)
        self.start_collector()

    def ask(self, *arguments: str) -> Any:
        return json.loads(subprocess.check_output([self.build / "fieldprof", *arguments, "--json"]))

    def start_collector(self) -> None:
        with open("collector.log", "a") as log:
            self.collector = subprocess.Popen(
                [self.build / "fieldprof", "serve", "--listen", f"127.0.0.1:{self.port}",
                 "--memory", self.memory],
                stdout=subprocess.PIPE,
                stderr=log,
            )
        assert self.collector.stdout
        self.port = int(re.findall(rb":(\d+)", self.collector.stdout.readline())[0])

    def stop_collector(self, how: signal.Signals) -> None:
        self.collector.send_signal(how)
        self.collector.communicate()

    def start_editor(self, channel: str, frames: int, duty: float) -> subprocess.Popen[bytes]:
        settings = {
            "FIELDPROF_URL": self.url,
            "FIELDPROF_SPOOL": "spool",
            "FIELDPROF_CHANNEL": channel,
            "FIELDPROF_WINDOW_MS": str(self.window_ms),
            "FIELDPROF_DUTY": str(duty),
        }
        command = [f"{self.build}/examples/editor-1.0", str(frames), str(FRAME_PAUSE_MS)]
        self.editors.append(subprocess.Popen(command, env=settings))
        return self.editors[-1]

    def start_counted_editor(self, frames: int) -> subprocess.Popen[bytes]:
        """Its windows follow each other with no gap, so every frame must reach the collector."""
        self.runs += 1
        self.frames += frames
        return self.start_editor("counted", frames, 1)

    def reap(self, editor: subprocess.Popen[bytes], counted: bool) -> None:
        if counted:
            self.main_thread_ns += int(Path(f"/proc/{editor.pid}/schedstat").read_text().split()[0])
        if editor.wait() != 0:
            sys.exit(f"an editor ended with status {editor.returncode}")
        self.editors.remove(editor)

    async def disturb(self, network: Network) -> None:
        draw = random.Random(1)
        frames = int(self.seconds * 1000 / FRAME_PAUSE_MS)
        steady = self.start_counted_editor(frames)
        periodic = self.start_editor("periodic", frames, 0.25)
        started = time.monotonic()
        step = 0
        while (elapsed := time.monotonic() - started) < self.seconds - 2 * STEP_S:
            step += 1
            network.change(State.UP if draw.random() < 0.5 else draw.choice(list(State)))
            if step % 2 == 0:
                self.start_counted_editor(SHORT_RUN_FRAMES)
            if step % RESTART_EVERY_STEPS == 0 and elapsed < self.seconds * RESTARTING_SHARE:
                self.restarts += 1
                self.stop_collector(signal.SIGKILL if self.restarts % 2 else signal.SIGTERM)
                self.start_collector()
            await asyncio.sleep(STEP_S)
            compositor = Path(f"/proc/{steady.pid}/task/{steady.pid}/children").read_text()
            self.usage["editor, always sampled"].append(usage_of(steady.pid))
            self.usage["its compositor"].append(usage_of(int(compositor)))
            self.usage["editor, a quarter of the time"].append(usage_of(periodic.pid))
            self.usage["collector"].append(usage_of(self.collector.pid))
        network.change(State.UP)
        while self.editors:
            await asyncio.sleep(1)
            for editor in list(filter(has_ended, self.editors)):
                self.reap(editor, editor is not periodic)

    async def run(self) -> Network:
        network = Network(self.port)
        self.url = f"http://127.0.0.1:{await network.listen()}"
        await self.disturb(network)
        flush = [f"{self.build}/fieldprof-flush", "--url", self.url, "--spool", "spool"]
        await asyncio.to_thread(subprocess.check_call, flush)
        return network

    def usage_is_flat(self) -> bool:
        print("| process | anonymous memory in KB, by sixths of the run | descriptors |")
        print("|---|---|---|")
        flat = True
        for name, readings in self.usage.items():
            size = len(readings) // 6
            sixths = [readings[i * size:][:size] for i in range(6)]
            memory = [statistics.median_low(u.memory_kb for u in part) for part in sixths]
            descriptors = [min(u.descriptors for u in part) for part in sixths]
            print(f"| {name} | {' '.join(map(str, memory))} | {' '.join(map(str, descriptors))} |")
            flat &= memory[-1] <= memory[3] + ALLOWED_GROWTH_KB
            flat &= descriptors[-1] <= max(descriptors[:4])
        return flat

    def totals_match(self) -> bool:
        markers = self.ask("markers", "channel=counted")["markers"]
        counts = collections.Counter({marker["name"]: marker["count"] for marker in markers})
        startups = self.ask("summary", "channel=counted,trigger=startup,process=main")["profiles"]
        main_thread = self.ask("summary", "channel=counted,process=main,thread=main")
        cpu_ms = round(main_thread["metrics"]["cpu"]["total"] / 1e6)
        rows = [
            ("startups", self.runs, startups, 0),
            ("frames", self.frames, counts["frame"], 0),
            ("composites", self.frames, counts["composite"], 0),
            ("main threads' CPU, ms", round(self.main_thread_ns / 1e6), cpu_ms, ALLOWED_CPU_ERROR),
        ]
        print("| total | happened | at the collector |\n|---|---|---|")
        for name, happened, stored, _ in rows:
            print(f"| {name} | {happened} | {stored} |")
        return all(abs(stored / happened - 1) <= error for _, happened, stored, error in rows)

    def end_processes(self) -> None:
        for editor in self.editors:
            editor.kill()
            editor.wait()
        self.stop_collector(signal.SIGTERM)


def main() -> int:
    parser = argparse.ArgumentParser("bench/long-run/run", description=__doc__)
    parser.add_argument("build", type=Path, help="the build directory")
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--window-ms", type=int, default=500)
    parser.add_argument("--memory", default="16M",
                        help="the collector's budget: small, so that its caches fill early")
    arguments = parser.parse_args()
    if arguments.minutes < 2:
        parser.error("--minutes is at least 2")
    build = arguments.build.resolve()
    for name in [name for name in os.environ if name.startswith("FIELDPROF_")]:
        del os.environ[name]
    os.chdir(tempfile.mkdtemp(prefix="fieldprof-long-run-"))
    print(f"The database and the collector's log are in {os.getcwd()}", flush=True)
    trial = Trial(build, arguments.minutes, arguments.window_ms, arguments.memory)
    try:
        network = asyncio.run(trial.run())
        summary = trial.ask("summary")
        print(f"{summary['profiles']} profiles; quality: {summary['quality']}")
        print(f"{trial.restarts} restarts of the collector, every other one by SIGKILL")
        for state, count in network.connections.items():
            print(f"{count} connections {state.value}")
        verdicts = {"flat": trial.usage_is_flat(), "totals match": trial.totals_match()}
    finally:
        trial.end_processes()
    print(verdicts)
    return 0 if all(verdicts.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
