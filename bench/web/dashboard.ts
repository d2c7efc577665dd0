// Times the dashboard in Chromium. `run` starts it.
import { gzipSync } from "node:zlib";
import type { Browser, Page } from "playwright-core";
import type { FlameReply, Replies, Summary } from "../../server/web/src/core/replies";
import { withLabels } from "../../server/web/src/core/selector";
import { Collector, launchChromium, settled } from "../../tests/web/harness";

const ROUNDS = 5;
const VIEW_ROUNDS = 3;
const NODES = 100_000;
const FRAMES = 360;
const FRAMES_PER_ZOOM = 20;
const REST_MS = 300;
const ALLOWANCE_MS = 200;
const MAX_BUNDLE_BYTES = 200_000;
const viewport = { width: 1440, height: 900 };

function quantile(values: number[], share: number): number {
  return [...values].sort((a, b) => a - b)[Math.floor(share * (values.length - 1))];
}

async function timeFetch(address: string): Promise<number> {
  const start = performance.now();
  await (await fetch(address)).arrayBuffer();
  return performance.now() - start;
}

/** In a new browser profile, whose cache is empty, once the browser has come to rest. */
async function openAfresh(browser: Browser, watch: () => void): Promise<Page> {
  const page = await browser.newPage({ viewport });
  await page.addInitScript(watch);
  await page.waitForTimeout(REST_MS);
  return page;
}

/** Runs in the page: logs when the first frame that holds a flame graph has been drawn. */
function watchForFlameGraph(): void {
  const look = () => {
    if (document.querySelector(".flame canvas[width]"))
      setTimeout(() => console.debug(performance.now()));
    else requestAnimationFrame(look);
  };
  requestAnimationFrame(look);
}

/** From the start of navigation. */
async function timeFirstGraph(
  browser: Browser,
  address: string,
): Promise<{ drawn: number; call: string }> {
  const page = await openAfresh(browser, watchForFlameGraph);
  const call = page.waitForRequest(/api\/v1\/flamegraph/);
  // Polling would inject Playwright's own script, and so slow down the load that is timed.
  const logged = page.waitForEvent("console", (message) => message.type() === "debug");
  await page.goto(address, { waitUntil: "commit" });
  const drawn = Number((await logged).text());
  await settled(page);
  await page.close();
  return { drawn, call: (await call).url() };
}

async function reportFirstGraph(browser: Browser, title: string, address: string): Promise<void> {
  const [pages, calls]: number[][] = [[], []];
  for (let round = 0; round < ROUNDS; round++) {
    const { drawn, call } = await timeFirstGraph(browser, address);
    pages.push(drawn);
    calls.push(await timeFetch(call));
  }
  const [page, call] = [quantile(pages, 0.5), quantile(calls, 0.5)];
  console.log(
    `first flame graph, ${title}: ${page.toFixed(0)} ms; its REST call ${call.toFixed(0)} ms; ` +
      `target ${(2 * call + ALLOWANCE_MS).toFixed(0)} ms`,
  );
}

/** Runs in the page: moves the pointer in every frame, perhaps zooms, and returns the frames' times. */
async function drive([frames, framesPerZoom]: number[]): Promise<number[]> {
  const canvas = document.querySelector(".flame canvas") as HTMLCanvasElement;
  const { left, top, width, height } = canvas.getBoundingClientRect();
  const times: number[] = [];
  for (let frame = 0; frame <= frames; frame++) {
    times.push(await new Promise(requestAnimationFrame));
    const clientX = left + ((frame * 37) % width);
    canvas.dispatchEvent(
      new MouseEvent("mousemove", { clientX, clientY: top + ((frame * 11) % height) }),
    );
    if (!framesPerZoom || frame % framesPerZoom !== 0) continue;
    // Twice in, then all the way out.
    if ((frame / framesPerZoom) % 3 === 2)
      canvas.dispatchEvent(new KeyboardEvent("keydown", { key: "Escape", bubbles: true }));
    else
      canvas.dispatchEvent(
        new MouseEvent("click", { clientX: (left + clientX) / 2, clientY: top + 160 }),
      );
  }
  return times.slice(1).map((time, index) => time - times[index]);
}

async function reportFrames(page: Page, title: string, framesPerZoom: number): Promise<void> {
  const steps = await page.evaluate(() => history.length);
  const frames = await page.evaluate(drive, [FRAMES, framesPerZoom]);
  const zooms = (await page.evaluate(() => history.length)) - steps;
  const rate = (1000 * frames.length) / frames.reduce((sum, time) => sum + time);
  console.log(
    `${title}: ${rate.toFixed(1)} frames a second, 99th percentile ${quantile(frames, 0.99).toFixed(1)} ms, ` +
      `${zooms} zooms; target 60`,
  );
}

async function reportMotion(browser: Browser, collector: Collector): Promise<void> {
  const page = await browser.newPage({ viewport });
  const response = page.waitForResponse(/api\/v1\/flamegraph/);
  await page.goto(collector.view("explore", { nodes: String(NODES) }));
  const reply: FlameReply = await (await response).json();
  await settled(page);
  const nodes = `${reply.nodes.parent.length} nodes`;
  await reportFrames(page, `hovering over ${nodes}`, 0);
  await reportFrames(page, `zooming and hovering over ${nodes}`, FRAMES_PER_ZOOM);
  await page.close();
}

async function reportBundle({ url }: Collector): Promise<void> {
  let bytes = 0;
  for (const path of ["", "icon.svg", "dashboard.js", "dashboard.css"]) {
    const content = await (await fetch(`${url}/${path}`)).arrayBuffer();
    bytes += gzipSync(content).length;
  }
  console.log(`bundle: ${bytes} bytes gzipped; target ${MAX_BUNDLE_BYTES}`);
}

/** Runs in the page: marks the frame that follows each change to it. */
function watchForChanges(): void {
  new MutationObserver(() =>
    requestAnimationFrame(() => setTimeout(() => performance.mark("changed"))),
  ).observe(document, { childList: true, subtree: true });
}

/** Until the last panel is drawn. Also names the slowest call. */
async function timeView(browser: Browser, address: string): Promise<[number, string]> {
  const page = await openAfresh(browser, watchForChanges);
  await page.goto(address, { waitUntil: "networkidle" });
  await settled(page);
  const failures = await page.getByRole("alert").allTextContents();
  if (failures.length > 0) throw new Error(`${address}: ${failures}`);
  const timing = await page.evaluate((): [number, string] => {
    const calls = performance.getEntriesByType("resource").filter(({ name }) => /api/.test(name));
    const [{ name, duration }] = calls.sort((a, b) => b.duration - a.duration);
    return [
      performance.getEntriesByName("changed").at(-1)?.startTime ?? Number.NaN,
      `${/v1\/(\w+)/.exec(name)?.[1]} ${duration.toFixed(0)} ms`,
    ];
  });
  await page.close();
  return timing;
}

async function reportViews(browser: Browser, collector: Collector): Promise<void> {
  const [product] = (await collector.ask<Replies["labels/"]>("labels/product")).values;
  const one = { q: withLabels("", { product }), limit: "1" };
  const { functions } = await collector.ask<Replies["functions"]>("functions", one);
  const { profiles } = await collector.ask<Replies["profiles"]>("profiles", one);
  const views: Record<string, Record<string, string>> = {
    "": {},
    explore: {},
    function: { name: functions[0].name },
    compare: {},
    profiles: {},
    profile: { id: profiles[0].id },
    sql: { statement: "SELECT function, sum(self) FROM functions GROUP BY 1 ORDER BY 2 DESC" },
  };
  for (const [view, parameters] of Object.entries(views)) {
    const time = () => timeView(browser, collector.view(view, parameters));
    // The first visit may find the collector's caches cold.
    const [first] = await time();
    const timings = [];
    while (timings.length < VIEW_ROUNDS) timings.push(await time());
    const [median, slowest] = timings.sort(([a], [b]) => a - b)[VIEW_ROUNDS >> 1];
    console.log(
      `${view || "overview"}: ${median.toFixed(0)} ms, at first ${first.toFixed(0)} ms; slowest call: ${slowest}`,
    );
  }
}

const [database, ...parts] = process.argv.slice(2);
const wanted = (part: string) => parts.length === 0 || parts.includes(part);
const collector = await Collector.start(database);
const browser = await launchChromium();
try {
  const { profiles, metric } = await collector.ask<Summary>("summary");
  console.log(`${profiles} profiles stored`);
  if (wanted("bundle")) await reportBundle(collector);
  if (wanted("first")) {
    const everything = collector.view("explore", { q: 'trigger=~".*"', metric });
    await reportFirstGraph(browser, "with the defaults", collector.view("explore"));
    await reportFirstGraph(browser, "of every profile", everything);
  }
  if (wanted("motion")) await reportMotion(browser, collector);
  if (wanted("views")) await reportViews(browser, collector);
} finally {
  await browser.close();
  await collector.stop();
}
