// The dashboard's main journeys, in Chromium, over real runs of product.c.
import assert from "node:assert/strict";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { test } from "node:test";
import { gunzipSync } from "node:zlib";
import type { Page } from "playwright-core";
import { formatDuration } from "../../server/web/src/core/format";
import type { Replies } from "../../server/web/src/core/replies";
import { Collector, fieldprof, launchChromium, run, settled } from "./harness";
import { flameColors, follow, panel, pick, pointAt, press, sees, walkTo } from "./page";

const PRODUCT = resolve("tests/web/product");
const RUNS_PER_VERSION = 12;
const EDITOR = 'product="editor",trigger="startup"';
const PLAYER = 'product="player",trigger="startup"';
const MARKUP = `<img src=x onerror="document.title='run'"></script><!--`;

const folder = mkdtempSync(join(tmpdir(), "fieldprof-web-"));
const database = join(folder, "fieldprof.db");
const collector = await Collector.start(database);
const browser = await launchChromium();
let installs = 0;

/** Each run has a spool of its own, which makes it an install of its own. */
function runProduct(product: string, version: string, indexMs: number, diskMs: number, frames = 0) {
  return run(PRODUCT, [indexMs, diskMs, frames].map(String), {
    FIELDPROF_URL: collector.url,
    FIELDPROF_PRODUCT: product,
    FIELDPROF_VERSION: version,
    FIELDPROF_SPOOL: join(folder, `spool-${installs++}`),
    FIELDPROF_HZ: "250",
    // A periodic window that happened to open would add a profile.
    FIELDPROF_DUTY: "0",
    DO_NOT_TRACK: "0",
  });
}

/** Every journey also fails on a script error, a breach of the policy, or a request to elsewhere. */
function journey(name: string, steps: (page: Page) => Promise<void>): Promise<void> {
  return test(name, async () => {
    const page = await browser.newPage({ viewport: { width: 1366, height: 768 } });
    const faults: string[] = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on(
      "console",
      (message) =>
        /Content Security Policy|Trusted/.test(message.text()) && faults.push(message.text()),
    );
    page.on(
      "request",
      (request) =>
        /^(file:|(blob:)?http:\/\/127\.0\.0\.1:)/.test(request.url()) || faults.push(request.url()),
    );
    try {
      await steps(page);
      assert.deepEqual(faults, []);
    } finally {
      const { SCREENSHOTS } = process.env;
      if (SCREENSHOTS)
        await page.screenshot({
          path: join(SCREENSHOTS, `${name.replace(/\W+/g, "-")}.png`),
          fullPage: true,
        });
      await page.close();
    }
  });
}

async function open(
  page: Page,
  view: string,
  parameters: Record<string, string> = {},
): Promise<void> {
  await page.goto(collector.view(view, parameters));
  await settled(page);
}

await journey("an empty collector tells how to begin, and moves on by itself", async (page) => {
  for (const view of ["explore", "function", "compare", "profiles"]) {
    await open(page, view, { name: "main" });
    assert.deepEqual(await page.getByRole("alert").allTextContents(), [], view);
  }
  await page.goto(collector.url);
  await sees(page.locator("main"), `fieldprof run --url ${collector.url}`);
  await runProduct("editor", "1.9", 20, 40);
  await sees(panel(page, "Data quality"), "1 profile");
  await sees(panel(page, "Data quality"), "fieldprof symbols add");
  await sees(panel(page, "Data quality").locator(".module").first(), "product");
});

// A test of its own, since a throw outside one would leave the browser open.
await test("the journeys' data is stored", async () => {
  await fieldprof("symbols", "add", "--url", collector.url, PRODUCT);
  for (let count = 0; count < RUNS_PER_VERSION; count++) {
    await Promise.all([runProduct("editor", "1.9", 20, 40), runProduct("editor", "1.10", 100, 40)]);
  }
  await runProduct("editor", "1.10", 100, 1500);
  await runProduct("player", "1.0", 20, 40, 9);
});

await journey("the overview leads from a regression to its comparison", async (page) => {
  await open(page, "");
  await sees(page.locator(".products"), /editor.*player/s);
  await sees(panel(page, "Startup time"), /1\.9.*1\.10/s);
  await sees(panel(page, "Hottest functions"), "load_settings");
  await sees(panel(page, "Regressions").locator("tbody tr").first(), /index_fonts.*1\.9 → 1\.10/s);
  await follow(panel(page, "Regressions"), "Compare");
  await sees(
    panel(page, "What changed").locator("tbody tr").first(),
    /index_fonts.*cause.*\+\d.* ms to \+\d.* ms/s,
  );
  assert.equal((await flameColors(page))[0], "orange");
  await press(page, "Swap sides");
  await sees(
    panel(page, "What changed").locator("tbody tr").first(),
    /index_fonts.*−\d.* ms to −\d.* ms/s,
  );
  assert.equal((await flameColors(page))[0], "blue");
});

await journey("compare starts from the last two versions", async (page) => {
  await open(page, "compare");
  await sees(page.getByRole("group", { name: "Base" }), /version\s*1\.9/);
  await sees(page.getByRole("group", { name: "Candidate" }), /version\s*1\.10/);
  await sees(panel(page, "What changed"), "index_fonts");
});

await journey("a slowdown that quicker machines hide is shown like for like", async (page) => {
  const groups: [version: string, disk: string, profiles: number, samples: number][] = [
    ["1", "hdd", 18, 500],
    ["1", "ssd", 4, 100],
    ["2", "hdd", 4, 530],
    ["2", "ssd", 18, 130],
  ];
  for (const [version, disk, profiles, samples] of groups) {
    for (let count = 0; count < profiles; count++)
      await collector.ask("profiles", { product: "mixed", version, disk }, `main;read ${samples}`);
  }
  await open(page, "compare", { q: 'product="mixed"' });
  const first = panel(page, "What changed").locator("tbody tr").first();
  await sees(first.locator(".verdict.worse"), "cause");
  await sees(first, /read.*−225.*\+30/s);
  await sees(page.locator(".stats .worse"), "+30");
  assert.equal(await page.locator(".better").count(), 0);
  assert.equal(await page.locator(".notes p", { hasText: "disk=" }).count(), 1);
  await fieldprof("delete", "--url", collector.url, "product=mixed");
});

await journey("pickers narrow the selection, and Back widens it again", async (page) => {
  await open(page, "explore");
  const { total, profiles } = await collector.ask<Replies["summary"]>("summary", {
    q: EDITOR,
    metric: "wall",
  });
  await sees(page.locator(".flame-status"), formatDuration(total));
  await sees(page.locator(".flame-foot"), /Idle time is left out: \d+/);
  assert.equal((await flameColors(page)).length, 2);

  await pick(page, "metric:", "cp");
  assert.deepEqual(await flameColors(page), ["orange"]);
  await pick(page, "version:", "1.1");
  await sees(panel(page, "Over time"), `in ${RUNS_PER_VERSION + 1} profiles`);
  await pick(page, "Add a label", "dis", "hd");
  await sees(panel(page, "Over time"), /in 1 profile(?!s)/);
  for (let step = 0; step < 3; step++) await page.goBack();
  await sees(panel(page, "Over time"), `wall in ${profiles} profiles`);
});

await journey("a range dragged on the chart selects its profiles", async (page) => {
  for (const day of [1, 2, 3, 28, 29]) {
    await collector.ask(
      "profiles",
      { product: "nightly", time: `2025-03-${String(day).padStart(2, "0")}` },
      "main;build 7",
    );
  }
  await open(page, "explore", { q: 'product="nightly"' });
  await pointAt(page.locator(".u-over"), 0.5, 0.5);
  await page.mouse.down();
  await pointAt(page.locator(".u-over"), 0.999, 0.5);
  await page.mouse.up();
  await sees(panel(page, "Over time"), "14 samples in 2 profiles");
});

await journey("zooming fetches what was pruned, and its link shows the same", async (page) => {
  const stacks = [
    "main;big 90",
    ...Array.from({ length: 10 }, (_, part) => `main;small;part_${part} 1`),
  ];
  await collector.ask("profiles", { product: "pruned" }, stacks.join("\n"));
  await open(page, "explore", { q: 'product="pruned"', nodes: "4", search: "part_" });
  await sees(page.locator(".flame-status"), "At least 0% matched");
  await pointAt(page.locator(".flame canvas"), 0.95, 0, 48);
  await sees(page.locator(".tooltip"), /small.*10 · 10\.0%/s);
  await page.mouse.down();
  await page.mouse.up();
  await sees(page.locator(".flame-status"), /small.*At least [1-9]/s);
  await page.reload();
  await sees(page.locator(".flame-status"), /small.*10 · 10\.0%/s);
  await page.locator(".flame-scroller").press("Backspace");
  await sees(page.locator(".flame-status"), /main.*100 · 100%/s);
});

await journey("a graph opens where its long trunk first forks", async (page) => {
  const trunk = Array.from({ length: 60 }, (_, depth) => `call_${depth}`).join(";");
  await collector.ask("profiles", { product: "deep" }, `${trunk};left 6\n${trunk};right 4`);
  await open(page, "explore", { q: 'product="deep"' });
  await pointAt(page.locator(".flame canvas"), 0.9, 1, -10);
  await sees(page.locator(".tooltip"), "right");
});

await journey("a note on a subset does not replace the verdict", async (page) => {
  for (let batch = 0; batch < 11; batch++) {
    const post = () => collector.ask("profiles", { product: "alike" }, "main 5");
    await Promise.all(Array.from({ length: 100 }, post));
  }
  const { profiles } = await collector.ask<Replies["profiles"]>("profiles", { q: "product=alike" });
  await open(page, "profile", { id: profiles[0].id });
  await sees(panel(page, "Against its peers"), /no function stands out.*random subset/);
  await fieldprof("delete", "--url", collector.url, "product=alike");
});

await journey("the keyboard searches, inverts and opens a function", async (page) => {
  await open(page, "explore", { q: EDITOR, metric: "cpu" });
  await page.keyboard.press("/");
  await page.keyboard.type("/^INDEX_|^load_s/");
  await sees(
    panel(page, "Functions").locator("tbody"),
    /^index_fonts.*load_settings[^a-z]*(m?s[^a-z]*)+$/s,
  );
  await press(panel(page, "Functions"), "Self");
  await sees(panel(page, "Functions").locator("tbody tr").first(), "load_settings");
  await press(page, "Inverted");
  await walkTo(page, ["ArrowDown"], "index_fonts");
  await walkTo(page, ["ArrowDown"], "start_up");
  await page.keyboard.press("f");
  await sees(panel(page, "Callees"), /index_fonts.*load_settings/s);
});

await journey("a landmark starts the graph at itself", async (page) => {
  await open(page, "explore", { q: EDITOR });
  await follow(panel(page, "Landmarks"), "start_up");
  await walkTo(page, ["ArrowDown"], "start_up");
});

await journey("a recursive function's own time counts at every depth", async (page) => {
  await collector.ask(
    "profiles",
    { product: "nested" },
    "main;walk 2\nmain;walk;walk 5\nmain;walk;leaf 4",
  );
  await open(page, "function", { name: "walk", q: 'product="nested"' });
  await sees(page.locator(".stats"), /^Total samples11In its own code7Of/);
});

await journey("a function's outlier leads to its profile", async (page) => {
  await open(page, "function", { name: "wait_for_disk", q: EDITOR });
  await sees(panel(page, "Callers"), "start_up");
  await sees(panel(page, "Source lines"), /product\.c:\d+/);
  await panel(page, "History").locator("canvas").waitFor();
  await panel(page, "Spread").locator("i.strong").last().waitFor();
  await panel(page, "Outliers").locator("tbody a").first().click();
  await sees(page.locator(".heading"), /disk\s*hdd/);
  await sees(panel(page, "Against its peers"), /\+\d.* s/);
});

await journey("a late frame shows its cause, and leads to the other process", async (page) => {
  await open(page, "profiles", { q: 'product="player"' });
  await panel(page, "Markers")
    .getByRole("row", { name: /^frame frame/ })
    .getByRole("link")
    .last()
    .click();
  await sees(panel(page, "Selected marker"), /frame.*Budget\s*100 ms.*Late by/s);
  await sees(panel(page, "Timeline"), "renderer process");
  await page.getByRole("searchbox").fill("reflow_document");
  await sees(page.locator(".flame-status"), /([5-9]\d\.\d|100)% matched/);
  await follow(panel(page, "Flow"), "composite");
  await sees(page.locator(".heading"), /process\s*renderer/);
  await sees(panel(page, "Timeline"), "main process");
});

await journey("a window's timeline zooms, and leads to the tasks moved out of it", async (page) => {
  await open(page, "profiles", { q: `${PLAYER},process="main"` });
  await panel(page, "Profiles").locator("tbody a").click();
  await sees(panel(page, "Timeline"), /main.*spell check/s);
  await press(page, "Deselect");
  await page.locator(".timeline").press("+");
  await sees(panel(page, "Flame graph"), /of main.*, in the .*s shown/);
  await follow(panel(page, "Late tasks"), "frame");
  await sees(page.locator(".heading"), /trigger\s*jank/);
});

await journey("every SQL example runs, and a mistake is explained", async (page) => {
  await open(page, "sql");
  await sees(panel(page, "Schema"), /callstacks/);
  await page.getByRole("textbox").fill("SELECT nothing_such FROM profiles");
  await page.keyboard.press("Control+Enter");
  await sees(page.getByRole("alert"), "nothing_such");
  const examples = await page.locator(".examples a").all();
  assert.ok(examples.length > 0);
  for (const example of examples) {
    await example.click();
    await settled(page);
    await sees(panel(page, "Result"), /[1-9]\d* rows?, in/);
  }
});

await journey("every format downloads", async (page) => {
  await open(page, "explore", { q: EDITOR });
  const names: string[] = [];
  for (const format of ["HTML", "SVG", "pprof", "Firefox", "Chrome", "speedscope", "Folded"]) {
    await press(page, "Download");
    const [download] = await Promise.all([
      page.waitForEvent("download"),
      press(page.locator(".menu"), new RegExp(`^${format}`)),
    ]);
    const content = readFileSync(await download.path());
    assert.ok(
      (content[0] === 0x1f ? gunzipSync(content) : content).includes("index_fonts"),
      format,
    );
    names.push(download.suggestedFilename());
  }
  assert.equal(new Set(names).size, names.length);
});

await journey("names and labels that look like markup stay text", async (page) => {
  await collector.ask(
    "profiles",
    { product: MARKUP, version: MARKUP, note: MARKUP },
    `main;${MARKUP} 3\nmain;plain 1`,
  );
  await open(page, "");
  await page.locator(".product", { hasText: "onerror" }).click();
  await follow(panel(page, "Hottest functions"), MARKUP);
  await sees(page.locator("h1"), MARKUP);
  await follow(page.getByRole("navigation"), "Profiles");
  await panel(page, "Profiles").locator("tbody a").click();
  await sees(page.locator("h1"), MARKUP);
  assert.equal(await page.locator("main img").count(), 0);
});

await journey("the exported report works offline", async (page) => {
  const file = join(folder, "report.html");
  await fieldprof(
    "export",
    "--url",
    collector.url,
    "--format",
    "html",
    "-o",
    file,
    `note=\`${MARKUP}\``,
  );
  await page.context().setOffline(true);
  await page.goto(`file://${file}`);
  await sees(panel(page, "Functions").locator("tbody tr").first(), `${MARKUP}375.0%`);
  await walkTo(page, ["ArrowDown", "ArrowDown", "ArrowRight"], "plain");
  await press(page, "Inverted");
  await walkTo(page, ["ArrowDown"], MARKUP);
  assert.equal(await page.locator("img").count(), 0);
});

await journey("every view fits a laptop and a wide screen, light and dark", async (page) => {
  const { profiles } = await collector.ask<Replies["profiles"]>("profiles", { q: PLAYER });
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  for (const width of [1024, 2560]) {
    await page.setViewportSize({ width, height: 720 });
    for (const view of ["", "explore", "function", "compare", "profiles", "profile", "sql"]) {
      await open(page, view, { id: profiles[0].id, name: "start_up" });
      assert.equal(await page.getByRole("alert").count(), 0, view);
      assert.ok(
        await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth),
        view,
      );
    }
    const before = await background();
    await press(page, /^Switch to/);
    await page.reload();
    assert.notEqual(await background(), before);
  }
});

await journey("empty and failed answers say what is wrong", async (page) => {
  await open(page, "explore", { q: 'product="none such"' });
  await sees(panel(page, "Flame graph"), "No profile matches");
  await open(page, "compare", { base: 'product="none such"', q: EDITOR });
  await sees(panel(page, "What changed"), "No profile matches the base");
  await open(page, "compare", { base: `${EDITOR},disk="hdd"`, q: `${EDITOR},disk="ssd"` });
  await sees(panel(page, "What changed").locator("tbody tr").first(), "not judged");
  await open(page, "explore", { q: "product" });
  await sees(panel(page, "Flame graph"), "bad selector");
  await open(page, "profile", { id: "none such" });
  await sees(page.getByRole("alert"), /no profile/i);
  await page.context().setOffline(true);
  await follow(page.getByRole("navigation"), "Profiles");
  await sees(panel(page, "Profiles"), "can't be reached");
  await page.context().setOffline(false);
  await press(panel(page, "Profiles"), "Try again");
  await sees(panel(page, "Profiles"), "editor");
});

await journey("a collector with tokens asks for one, and keeps the link", async (page) => {
  const token = (await fieldprof("token", "add", "--url", collector.url, "--role", "admin")).trim();
  await page.goto(collector.view("explore", { q: PLAYER }));
  await page.getByLabel("Token").fill("wrong");
  await press(page, "Sign in");
  await sees(page.getByRole("alert"), /token/);
  await page.getByLabel("Token").fill(token);
  await press(page, "Sign in");
  await sees(panel(page, "Functions"), "composite_frames");
  await press(page, "Sign out");
  await page.getByLabel("Token").waitFor();
});

await browser.close();
await collector.stop();
rmSync(folder, { recursive: true });
