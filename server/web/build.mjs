// Bundles the dashboard into a C file that defines web_assets (see assets.h).
// usage: node build.mjs FOLDER-THAT-HOLDS-NODE_MODULES OUTPUT.c
import { createHash } from "node:crypto";
import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, extname, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { constants, gzipSync } from "node:zlib";

/** @type {Record<string, string>} */
const CONTENT_TYPES = {
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript; charset=utf-8",
  ".css": "text/css; charset=utf-8",
  ".svg": "image/svg+xml",
};

const [packageFolder = "", output = ""] = process.argv.slice(2);
const modules = resolve(packageFolder, "node_modules");
const sources = fileURLToPath(new URL("src", import.meta.url));

/**
 * The licences of what is bundled, which must travel with it.
 * @param {string[]} libraries
 */
function licences(libraries) {
  const texts = libraries.map(
    (name) => `${name}: ${readFileSync(resolve(modules, name, "LICENSE"), "utf8")}`,
  );
  return `/*!\n${texts.join("\n").replaceAll("\r", "")}*/`;
}

/**
 * @param {string} entry
 * @param {string[]} libraries
 */
function bundle(entry, libraries) {
  /** @type {import("esbuild")} */
  const esbuild = createRequire(`${modules}/`)("esbuild");
  const { outputFiles } = esbuild.buildSync({
    entryPoints: [resolve(sources, entry)],
    nodePaths: [modules],
    footer: { js: licences(libraries) },
    bundle: true,
    minify: true,
    target: ["es2022", "chrome111", "firefox115", "safari16.4"],
    outdir: sources,
    write: false,
  });
  return outputFiles.map((file) => ({ path: `/${basename(file.path)}`, bytes: file.contents }));
}

/**
 * A string literal, which compiles far quicker than a list of numbers.
 * @param {Uint8Array} bytes
 */
function literal(bytes) {
  const escaped = Buffer.from(bytes)
    .toString("latin1")
    .replace(/[^ -~]|["?\\]/g, (byte) => `\\${byte.charCodeAt(0).toString(8).padStart(3, "0")}`);
  return `"${escaped}", ${bytes.length}`;
}

/** @param {{path: string, bytes: Uint8Array}} asset */
function initializer({ path, bytes }) {
  const type = CONTENT_TYPES[extname(path) || ".html"];
  const hash = createHash("sha256").update(bytes).digest("hex").slice(0, 20);
  const gzip = gzipSync(bytes, { level: constants.Z_BEST_COMPRESSION });
  return `{"${path}", "${type}", "W/\\"${hash}\\"",\n${literal(bytes)},\n${literal(gzip)}},\n`;
}

const assets = [
  { path: "/", bytes: readFileSync(resolve(sources, "index.html")) },
  { path: "/icon.svg", bytes: readFileSync(resolve(sources, "icon.svg")) },
  ...bundle("dashboard.tsx", ["preact", "uplot"]),
  ...bundle("report.tsx", ["preact"]),
];
writeFileSync(
  `${output}.new`,
  `/* Made by server/web/build.mjs. */
#include "server/web/assets.h"

const struct web_asset web_assets[] = {
${assets.map(initializer).join("")}{0},
};
`,
);
renameSync(`${output}.new`, output);
