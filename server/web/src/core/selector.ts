// Reads and edits selectors, for the pickers. The collector has the last word on what one means.

export type Operator = "=" | "!=" | "=~" | "!~";

export interface Matcher {
  name: string;
  operator: Operator;
  value: string;
}

const QUOTED = String.raw`"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|\x60[^\x60]*\x60`;
const PLAIN_NAME = String.raw`[^=!~,{}\s"'\x60]+`;
const MATCHER = String.raw`\s*(${QUOTED}|${PLAIN_NAME})\s*(=~|!~|!=|==?)\s*(${QUOTED}|[^,}="'\x60]*)\s*(?:,|$)`;

function unquote(text: string): string {
  if (text.startsWith("`")) return text.slice(1, -1);
  if (!/^["']/.test(text)) return text.trim();
  const escapes: Record<string, string> = { n: "\n", t: "\t" };
  return text.slice(1, -1).replace(/\\([nt\\"'`])/g, (_, letter) => escapes[letter] ?? letter);
}

function quote(text: string): string {
  return `"${text.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
}

/** Returns undefined for what is no selector. */
export function parseSelector(selector: string): Matcher[] | undefined {
  const text = selector
    .trim()
    .replace(/^\{(.*)\}$/s, "$1")
    .trim();
  const pattern = new RegExp(MATCHER, "sy");
  const matchers: Matcher[] = [];
  while (pattern.lastIndex < text.length) {
    const match = pattern.exec(text);
    if (!match) return undefined;
    const operator = match[2].replace("==", "=") as Operator;
    matchers.push({ name: unquote(match[1]), operator, value: unquote(match[3]) });
  }
  return matchers;
}

export function writeSelector(matchers: Matcher[]): string {
  const isPlain = new RegExp(`^${PLAIN_NAME}$`);
  return matchers
    .map(
      ({ name, operator, value }) =>
        (isPlain.test(name) ? name : quote(name)) + operator + quote(value),
    )
    .join(",");
}

/** The one value that the selector requires of a label, if it does. */
export function labelValue(selector: string, name: string): string | undefined {
  return parseSelector(selector)?.find((each) => each.name === name && each.operator === "=")
    ?.value;
}

export function mentions(selector: string, name: string): boolean {
  return parseSelector(selector)?.some((matcher) => matcher.name === name) ?? false;
}

/**
 * Replaces what the selector says of these labels; undefined lifts the condition.
 * A malformed selector stays as it is, for the collector to explain.
 */
export function withLabels(selector: string, labels: Record<string, string | undefined>): string {
  const matchers = parseSelector(selector);
  if (!matchers) return selector;
  const kept = matchers.filter(({ name }) => !Object.hasOwn(labels, name));
  const added = Object.entries(labels).flatMap(([name, value]): Matcher[] =>
    value === undefined ? [] : [{ name, operator: "=", value }],
  );
  return writeSelector([...kept, ...added]);
}

export function productSelector(product: string | undefined): string | undefined {
  return product === undefined ? undefined : withLabels("", { product });
}
