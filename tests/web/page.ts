// What a person does on the page.
import assert from "node:assert/strict";
import type { Locator, Page } from "playwright-core";
import { settled } from "./harness";

function pageOf(place: Page | Locator): Page {
  return "page" in place ? place.page() : place;
}

export function panel(page: Page, title: string): Locator {
  return page.getByRole("region", { name: title, exact: true });
}

/** Waits for the text, and fails with what is there instead. */
export async function sees(place: Locator, text: string | RegExp): Promise<void> {
  try {
    await place.filter({ hasText: text }).waitFor();
  } catch {
    assert.fail(`expected ${text} in ${place}, which has: ${await place.allTextContents()}`);
  }
}

export async function press(place: Page | Locator, name: string | RegExp): Promise<void> {
  await place.getByRole("button", { name }).click();
  await settled(pageOf(place));
}

export async function follow(place: Locator, name: string): Promise<void> {
  await place.getByRole("link", { name, exact: true }).first().click();
  await settled(place.page());
}

/** Opens a picker, and takes the first completion of each text typed. */
export async function pick(page: Page, picker: string, ...typed: string[]): Promise<void> {
  await press(page, picker);
  for (const text of typed) {
    await page.keyboard.type(text);
    await settled(page);
    await page.keyboard.press("Enter");
    await settled(page);
  }
}

/** Moves the pointer to shares of the width and height, and then some pixels down. */
export async function pointAt(
  place: Locator,
  across: number,
  down: number,
  pixels = 0,
): Promise<void> {
  const box = await place.boundingBox();
  assert.ok(box);
  await place
    .page()
    .mouse.move(box.x + across * box.width, box.y + down * box.height + pixels, { steps: 3 });
}

/** Presses keys in the flame graph, which must take its cursor to this function. */
export async function walkTo(page: Page, keys: string[], name: string): Promise<void> {
  for (const key of keys) await page.locator(".flame-scroller").press(key);
  await sees(page.locator(".flame-cursor"), name);
}

/** The meaningful hues that cover more of the graph than its text's fringes do, the commoner first. */
export function flameColors(page: Page): Promise<string[]> {
  return page.locator(".flame canvas").evaluate((canvas: HTMLCanvasElement) => {
    const pixels =
      canvas.getContext("2d")?.getImageData(0, 0, canvas.width, canvas.height).data ?? [];
    const warmth = (at: number) => pixels[at] - pixels[at + 2];
    const areas = { orange: 0, blue: 0 };
    for (let at = 0; at < pixels.length; at += 4) {
      if (warmth(at) !== warmth(at + 4) || warmth(at) !== warmth(at + 8)) continue;
      areas.orange += Number(warmth(at) > 40);
      areas.blue += Number(warmth(at) < -40);
    }
    return Object.entries(areas)
      .filter(([, area]) => area > 500)
      .sort(([, a], [, b]) => b - a)
      .map(([hue]) => hue);
  });
}
