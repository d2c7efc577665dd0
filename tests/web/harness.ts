// A real collector and a real Chromium, for the journeys and the benchmark. Run in a build folder.
import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { resolve } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import { type Browser, chromium, type Page } from "playwright-core";

const PROGRAM = resolve("fieldprof");

export async function run(
  program: string,
  args: string[],
  env: Record<string, string> = {},
): Promise<string> {
  const options = { env: { ...process.env, ...env }, maxBuffer: 2 ** 28, timeout: 120_000 };
  return (await promisify(execFile)(program, args, options)).stdout;
}

export function fieldprof(...args: string[]): Promise<string> {
  return run(PROGRAM, args);
}

export class Collector {
  private constructor(
    private readonly child: ChildProcess,
    readonly url: string,
  ) {}

  static async start(database: string): Promise<Collector> {
    const child = spawn(PROGRAM, ["serve", "--db", database, "--listen", "127.0.0.1:0"]);
    process.on("exit", () => child.kill());
    let log = "";
    child.stderr.on("data", (text) => {
      log += text;
    });
    for await (const line of createInterface(child.stdout)) {
      const url = /http:\/\/[\d.:]+/.exec(line)?.[0];
      if (url) return new Collector(child, url);
    }
    throw new Error(`the collector did not start: ${log}`);
  }

  /** A request with a body is a POST. */
  async ask<Reply>(
    path: string,
    parameters: Record<string, string> = {},
    body?: string,
  ): Promise<Reply> {
    const address = `${this.url}/api/v1/${path}?${new URLSearchParams(parameters)}`;
    const response = await fetch(address, { method: body ? "POST" : "GET", body });
    if (!response.ok) throw new Error(`${path}: ${await response.text()}`);
    return response.json() as Promise<Reply>;
  }

  view(name: string, parameters: Record<string, string> = {}): string {
    return `${this.url}/#/${name}?${new URLSearchParams(parameters)}`;
  }

  async stop(): Promise<void> {
    if (this.child.exitCode === null && this.child.kill()) await once(this.child, "exit");
  }
}

export function launchChromium(): Promise<Browser> {
  return chromium.launch({
    executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium",
    args: ["--disable-gpu"],
  });
}

/** Waits until the page has drawn something and nothing on it is loading. */
export async function settled(page: Page): Promise<void> {
  await page.locator(".panel, .state").first().waitFor();
  await page.locator('[aria-busy="true"]').first().waitFor({ state: "detached" });
}
