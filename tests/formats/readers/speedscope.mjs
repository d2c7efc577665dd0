// usage: speedscope.mjs FILE
// Opens a file in speedscope, as its own command does, and prints the rows of its table of
// functions: total time, self time and name.
import { readFileSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { chromium } from "playwright-core";

const page = new URL("node_modules/speedscope/dist/release/index.html", import.meta.url);
const loader = resolve("speedscope-loader.js");
const content = readFileSync(process.argv[2], "base64");
writeFileSync(loader, `speedscope.loadFileFromBase64("profile.json", "${content}")`);

const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium",
  args: ["--use-angle=swiftshader", "--enable-unsafe-swiftshader"],
});
try {
  const tab = await browser.newPage({ offline: true });
  tab.setDefaultTimeout(120_000);
  await tab.goto(`${page}#localProfilePath=${loader}&view=sandwich`);

  const rows = tab.locator("tr:has(td)");
  await rows.first().waitFor();
  for (const row of await rows.allInnerTexts()) console.log(row.trim().replace(/\s+/g, " "));
} finally {
  await browser.close();
}
