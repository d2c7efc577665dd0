import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { apiAddress, request, saveFile } from "../core/api";
import { toCsv } from "../core/csv";
import { formatCount, formatDuration } from "../core/format";
import { refresh, useLoad, useQuery } from "../core/query";
import type { Cell, SqlReply } from "../core/replies";
import { change, link, useRoute } from "../core/route";
import { withLabels } from "../core/selector";
import { Icon } from "../parts/icon";
import { Empty, Loaded, Panel } from "../parts/panel";
import { type Column, Table } from "../parts/table";

const EXAMPLES = [
  [
    "Hottest functions",
    `SELECT product, trigger, function, round(sum(self) / 1e6) AS self_ms
FROM functions
WHERE metric = 'cpu'
GROUP BY product, trigger, function
ORDER BY self_ms DESC
LIMIT 20`,
  ],
  [
    "Profiles by version",
    `SELECT product, version, trigger, count(*) AS profiles
FROM profiles
GROUP BY product, version, trigger
ORDER BY profiles DESC`,
  ],
  [
    "Where the main thread waits",
    `SELECT product, round(sum(value) / 1e6) AS blocked_ms, stack
FROM callstacks
WHERE metric = 'blocked' AND thread = 'main'
GROUP BY product, stack
ORDER BY blocked_ms DESC
LIMIT 20`,
  ],
  [
    "CPU time by thread",
    `SELECT product, process, thread, round(sum(value) / 1e9, 2) AS cpu_seconds
FROM callstacks
WHERE metric = 'cpu'
GROUP BY product, process, thread
ORDER BY cpu_seconds DESC`,
  ],
  ["The latest profiles", "SELECT *\nFROM profiles\nORDER BY time DESC\nLIMIT 20"],
];

type Result = SqlReply & { nanoseconds: number };

async function runStatement(body: string, signal: AbortSignal): Promise<Result> {
  const start = performance.now();
  const response = await request(apiAddress("sql"), { method: "POST", body, signal });
  return { ...(await response.json()), nanoseconds: (performance.now() - start) * 1e6 };
}

/** Selects what a row says of its product, version and trigger. */
function selectorOf(columns: string[], row: Cell[]): string {
  const labels = ["product", "version", "trigger"].map((name) => [
    name,
    row[columns.indexOf(name)]?.toString(),
  ]);
  return withLabels("", Object.fromEntries(labels));
}

function showCell(columns: string[], row: Cell[], index: number) {
  const [column, cell] = [columns[index], row[index]];
  if (cell === null) return <span class="soft">null</span>;
  const text = String(cell);
  if (column === "function")
    return (
      <a href={link("function", { name: text, q: selectorOf(columns, row) })} title={text}>
        {text}
      </a>
    );
  if (/^(id|profile)$/.test(column) && /^[0-9a-f]{32}$/.test(text))
    return <a href={link("profile", { id: text })}>{text}</a>;
  return <span title={text}>{text}</span>;
}

function Rows({ columns, rows }: SqlReply) {
  if (rows.length === 0) return <Empty>The statement returned no rows.</Empty>;
  const described = columns.map(
    (title, index): Column<Cell[]> => ({
      title,
      kind: rows.some((row) => typeof row[index] === "number") ? "number" : undefined,
      key: (row) => row[index] ?? "",
      cell: (row) => showCell(columns, row, index),
    }),
  );
  return <Table columns={described} rows={rows} pageSize={100} />;
}

function Results({ statement }: { statement: string }) {
  const query = useLoad(statement, (signal) => runStatement(statement, signal));
  const result = query.data;
  const save = () =>
    result && saveFile(new Blob([toCsv([result.columns, ...result.rows])]), "fieldprof.csv");
  const cut = result?.truncated ? "only the first " : "";
  return (
    <Panel
      title="Result"
      class="result"
      subtitle={
        result &&
        `${cut}${formatCount(result.rows.length, "row")}, in ${formatDuration(result.nanoseconds)}`
      }
      tools={
        result && (
          <button type="button" onClick={save}>
            <Icon shape="download" /> CSV
          </button>
        )
      }
    >
      <Loaded query={query}>{(reply) => <Rows {...reply} />}</Loaded>
    </Panel>
  );
}

function Schema({ insert }: { insert(word: string): void }) {
  const query = useQuery("sql/schema", {});
  const word = (text: string) => (
    <button key={text} type="button" class="small code" onClick={() => insert(text)}>
      {text}
    </button>
  );
  return (
    <Panel title="Schema" subtitle="click to insert">
      <Loaded query={query}>
        {({ tables }) =>
          tables.map(({ name, description, columns }) => (
            <div key={name} class="schema">
              <h3>{word(name)}</h3>
              <small>{description}</small>
              <div>{columns.map(word)}</div>
            </div>
          ))
        }
      </Loaded>
    </Panel>
  );
}

export function Sql() {
  const { statement } = useRoute().parameters;
  const [draft, setDraft] = useState(statement ?? EXAMPLES[0][1]);
  const editor = useRef<HTMLTextAreaElement>(null);
  useLayoutEffect(() => setDraft(statement ?? EXAMPLES[0][1]), [statement]);

  const run = () => (draft === statement ? refresh() : change({ statement: draft }));
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) run();
  };
  const insert = (word: string) => {
    const field = editor.current;
    if (!field) return;
    field.setRangeText(word, field.selectionStart, field.selectionEnd, "end");
    field.focus();
    setDraft(field.value);
  };
  const tools = (
    <>
      <small>
        <kbd>Ctrl</kbd> <kbd>Enter</kbd>
      </small>
      <button type="button" class="primary" onClick={run}>
        Run
      </button>
    </>
  );
  return (
    <div class="sql">
      <div class="stack">
        <Panel title="Statement" subtitle="read-only; times are in nanoseconds" tools={tools}>
          <textarea
            ref={editor}
            aria-label="SQL statement"
            rows={8}
            spellcheck={false}
            value={draft}
            onInput={(event) => setDraft(event.currentTarget.value)}
            onKeyDown={onKeyDown}
          />
          <div class="examples">
            <span class="soft">Examples</span>
            {EXAMPLES.map(([title, example]) => (
              <a key={title} href={link("sql", { statement: example })}>
                {title}
              </a>
            ))}
          </div>
        </Panel>
        {statement ? (
          <Results statement={statement} />
        ) : (
          <Panel title="Result">
            <Empty>Run the statement, or pick an example.</Empty>
          </Panel>
        )}
      </div>
      <Schema insert={insert} />
    </div>
  );
}
