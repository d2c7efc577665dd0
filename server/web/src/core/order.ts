let naturalOrder: Intl.Collator | undefined;

export function compareNaturally(a: number | string, b: number | string): number {
  if (typeof a === "number" && typeof b === "number") return a - b;
  naturalOrder ??= new Intl.Collator("en", { numeric: true });
  return naturalOrder.compare(`${a}`, `${b}`);
}

/** Oldest first: 1.9, 1.10-rc1, 1.10, 1.10.1. */
export function compareVersions(a: string, b: string): number {
  const isPreviewOf = (preview: string, release: string) =>
    preview.startsWith(release) &&
    /^(~|[-.]?(alpha|beta|pre|rc|dev|[ab]\d))/i.test(preview.slice(release.length));
  return Number(isPreviewOf(b, a)) - Number(isPreviewOf(a, b)) || compareNaturally(a, b);
}
