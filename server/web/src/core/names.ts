// Shorter forms of a function's name, for boxes that can't hold it whole.

/** Beyond this, a name is no signature that anyone wrote, and is only cut. */
const MAX_ANALYSED_LENGTH = 2000;
/** Longer than this, a name seldom fits a table's cell. */
const MAX_LISTED_LENGTH = 64;
/** Brackets that are part of a name, or else a list with no other inside it. */
const KEPT_OR_LIST =
  /(operator(?:\(\)|[<>=-]+)|\.\(\*\w+\))|(?<=[^\s:])( ?)(?:<[^<>]*>|\([^()]*\))/g;
/** Brackets that the pattern doesn't know, so that it can work from the inside out. */
const [ARGUMENTS, PARAMETERS] = ["‹›", "❨❩"];

function foldLists(name: string): string {
  const folded = name.replace(
    KEPT_OR_LIST,
    (list, kept, space) => kept ?? space + (list.endsWith(">") ? ARGUMENTS : PARAMETERS),
  );
  return folded === name ? name : foldLists(folded);
}

function withLists(name: string, templateArguments: string, parameters: string): string {
  return foldLists(name.replaceAll("(anonymous namespace)::", ""))
    .replaceAll(ARGUMENTS, templateArguments)
    .replaceAll(PARAMETERS, parameters);
}

/** For tables, where template arguments would push a method's own name out of sight. */
export function listedName(name: string): string {
  const asIs =
    name.length <= MAX_LISTED_LENGTH || name.length > MAX_ANALYSED_LENGTH || !name.includes("<");
  return asIs ? name : withLists(name, "<…>", "(…)");
}

/**
 * The name, then without its parameters and template arguments, then with ever fewer of its
 * folders and scopes. What tells functions apart comes last in most languages.
 */
export function formsOf(name: string): string[] {
  if (name.length > MAX_ANALYSED_LENGTH) return [name];
  const bare = withLists(name, "", "").replace(/ +/g, " ").trim();
  const [firstWord] = bare.split(" ");
  const tails = [...firstWord.matchAll(/(?:::|\/)(?=[\w~])/g)].map(
    (scope) => `…${bare.slice((scope.index ?? 0) + scope[0].length)}`,
  );
  return [...new Set([name, bare, ...tails])];
}
