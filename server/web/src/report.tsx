// The page that `fieldprof export --format html` writes. See report.c for its data.
import { render } from "preact";
import { useMemo } from "preact/hooks";
import { formatCount, formatValue } from "./core/format";
import { amend, useRoute } from "./core/route";
import { FlameGraph } from "./flame/flame-graph";
import { plainLook } from "./flame/look";
import { functionRows, invertedTree, type Stacks, sortedTree } from "./flame/reshape";
import { FlameDirection, FlameSearch } from "./flame/tools";
import { checksum, pathFromText, ROOT } from "./flame/tree";
import { FunctionTable } from "./parts/function-table";
import { Empty, Panel } from "./parts/panel";
import { ThemeButton } from "./parts/theme-button";
import "./styles/report.css";

interface Data {
  title: string;
  metric: string;
  unit: string;
  gauge: boolean;
  profiles: number;
  names: string[];
  nodes: Stacks;
}

/** Narrower than a pixel of any screen. */
const LEAST_INVERTED_SHARE = 1 / 8192;

const data: Data = JSON.parse(document.getElementById("data")?.textContent ?? "");
const tree = sortedTree(data.names, data.nodes);
const functions = functionRows(tree);
const { title } = data;

function Report() {
  const { invert, zoom, search, order } = useRoute().parameters;
  const look = useMemo(() => {
    const path = pathFromText(zoom);
    const zoomed = (depth: number, name: string) =>
      depth < path.length && path[depth] === checksum(name);
    const shown = invert ? invertedTree(tree, zoomed, LEAST_INVERTED_SHARE) : tree;
    return plainLook(shown, { ...data, profiles: data.gauge ? 1 : data.profiles });
  }, [invert, invert && zoom]);
  return (
    <>
      <header class="top">
        <b class="brand">fieldprof</b>
        <h1 class="code">{title}</h1>
        <span class="spacer" />
        <span>
          {formatValue(tree.total[ROOT], data.unit)} {data.metric} in{" "}
          {formatCount(data.profiles, "profile")}
        </span>
        <ThemeButton />
      </header>
      <main>
        <Panel
          title="Flame graph"
          class="tall"
          tools={
            <>
              <FlameSearch />
              <FlameDirection />
            </>
          }
        >
          {tree.total[ROOT] ? (
            <FlameGraph look={look} pruned={!!invert} />
          ) : (
            <Empty>The selection held no samples.</Empty>
          )}
        </Panel>
        <Panel title="Functions">
          <FunctionTable
            rows={functions}
            total={tree.total[ROOT]}
            unit={data.unit}
            search={search}
            order={order}
            onOrder={(next) => amend({ order: next })}
          />
        </Panel>
      </main>
    </>
  );
}

document.title = `${title} · fieldprof`;
render(<Report />, document.getElementById("app") as HTMLElement);
