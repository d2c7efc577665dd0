// usage: firefox.mjs FILE
// Loads a file with the Firefox Profiler's own code. Prints its call trees as folded stacks in
// nanoseconds, and its threads and markers as comments.
import { execFileSync, spawn } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { printStack } from "./folded.mjs";

const program = fileURLToPath(new URL("node_modules/.bin/profiler-cli", import.meta.url));
const sessions = mkdtempSync(join(tmpdir(), "profiler-"));
const env = {
  ...process.env,
  PROFILER_CLI_SESSION_DIR: sessions,
  PROFILER_CLI_NO_SYMBOLICATE: "1",
};

/** @param {string[]} words */
function ask(...words) {
  const options = { env, stdio: "pipe", maxBuffer: 2 ** 28 };
  return JSON.parse(execFileSync(program, [...words, "--session", "test", "--json"], options));
}

/**
 * @typedef {{name: string, selfSamples: number, children: CallNode[]}} CallNode
 * @param {CallNode} parent
 * @param {string[]} stack
 */
function printTree(parent, stack) {
  for (const node of parent.children) {
    printStack([...stack, node.name], node.selfSamples);
    printTree(node, [...stack, node.name]);
  }
}

// Its log tells, since a question that comes too early makes the client delete the session.
async function waitUntilLoaded() {
  const path = join(sessions, "test.log");
  for (const deadline = Date.now() + 120_000; ; await sleep(100)) {
    const log = existsSync(path) ? readFileSync(path, "utf8") : "";
    if (log.includes("loaded successfully")) return;
    if (log.includes("[ERROR]") || Date.now() > deadline) throw new Error(`not loaded: ${log}`);
  }
}

// `load` would start this too, but gives it only half a second, which a busy machine misses.
const daemon = spawn(program, ["--daemon", process.argv[2], "--session", "test"], {
  env,
  stdio: "ignore",
});
try {
  await waitUntilLoaded();
  for (const { threadHandle, name } of ask("thread", "list").threads) {
    const thread = ["--thread", threadHandle];
    const tree = ask("thread", "samples-top-down", ...thread, "--max-lines", "100000");
    printTree(tree.regularCallTree, []);
    for (const marker of ask("thread", "markers", ...thread, "--list").flatMarkers ?? []) {
      const fields = (marker.fields ?? []).map(({ key, value }) => `${key}=${value}`).sort();
      const stack = marker.hasStack ? ask("marker", "info", marker.handle).stack.frames : [];
      const title = `${name} ${marker.category} ${marker.name} ${marker.duration ?? "instant"}`;
      console.log(`# ${title} [${fields}] [${stack.map((frame) => frame.name).reverse()}]`);
    }
  }
} finally {
  daemon.kill("SIGKILL");
  rmSync(sessions, { recursive: true, force: true });
}
