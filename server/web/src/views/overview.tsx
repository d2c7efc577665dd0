import { formatCount, formatShare, formatValue } from "../core/format";
import { useQuery } from "../core/query";
import type { FunctionRow } from "../core/replies";
import { change, go, link, useRoute } from "../core/route";
import { collectorsMetric, type Scope, type Selection, useSelection } from "../core/selection";
import { labelValue, productSelector, withLabels } from "../core/selector";
import { functionLink } from "../flame/live";
import { Swatch } from "../flame/look";
import { Choice, closing } from "../parts/controls";
import { Bar, nameColumn } from "../parts/function-table";
import { Empty, Loaded, Panel } from "../parts/panel";
import { LabelValues, Picker } from "../parts/picker";
import { RangePicker } from "../parts/selection-bar";
import { type Column, Table } from "../parts/table";
import { RegressionList, StartupChart } from "./findings";
import { Quality } from "./quality";
import { Welcome } from "./welcome";

const SHOWN_PRODUCTS = 6;
const HOTTEST_FUNCTIONS = 10;
const TIMES = [
  ["cpu", "CPU"],
  ["blocked", "Blocked"],
] as const;

function Products({
  products,
  profiles,
  count,
  scope,
}: {
  products: string[];
  profiles: number[];
  count: number;
  scope: Scope;
}) {
  const { from, until } = scope;
  const chosen = labelValue(scope.q ?? "", "product") ?? (count === 1 ? products[0] : undefined);
  const address = (product: string | undefined) =>
    link("", { q: productSelector(product), from, until });
  return (
    <div class="products">
      {products.map((product, index) => (
        <a
          key={product}
          class="product"
          href={address(product)}
          aria-current={product === chosen}
          title={product}
        >
          <b class="value">{product || "(no product)"}</b>
          <small>{formatCount(profiles[index], "profile")}</small>
        </a>
      ))}
      {count > products.length && (
        <Picker
          name={`all ${formatCount(count)}`}
          value={products.includes(chosen ?? "") ? undefined : chosen}
        >
          {(close) => (
            <LabelValues
              name="product"
              scope={scope}
              onPick={closing(close, (product) => go(address(product)))}
            />
          )}
        </Picker>
      )}
      <span class="spacer" />
      <RangePicker scope={scope} onChange={change} />
    </div>
  );
}

function Hottest({
  selection: { scope, summary, measure },
  product,
}: {
  selection: Selection;
  product?: Scope;
}) {
  const query = useQuery("functions", scope && { ...scope, limit: HOTTEST_FUNCTIONS });
  const triggers = useQuery("labels/", product, "trigger").data?.values ?? [];
  const tools = (
    <>
      {triggers.length > 1 && (
        <Choice
          label="Trigger"
          options={triggers.map((trigger) => [trigger, trigger || "(none)"] as const)}
          value={labelValue(scope?.q ?? "", "trigger")}
          onChange={(trigger) => change({ q: withLabels(scope?.q ?? "", { trigger }) })}
        />
      )}
      {summary.data?.metrics.blocked && (
        <Choice
          label="Metric"
          options={TIMES}
          value={measure.metric}
          onChange={(metric) => change({ metric })}
        />
      )}
      <a href={link("explore", scope)}>Explore</a>
    </>
  );
  return (
    <Panel
      title="Hottest functions"
      subtitle={
        measure.metric && !summary.data?.metrics.blocked && `by their own ${measure.metric}`
      }
      tools={tools}
    >
      <Loaded query={query}>
        {({ functions, total, unit }) => {
          if (functions.length === 0) return <Empty>Nothing was sampled in this range.</Empty>;
          const columns: Column<FunctionRow>[] = [
            nameColumn(functionLink(scope)),
            {
              title: "Per profile",
              hint: "In the function's own code",
              kind: "number",
              cell: (row) => formatValue(row.self / measure.profiles, unit),
            },
            { title: "Share", kind: "number", cell: (row) => formatShare(row.self, total) },
            {
              title: "",
              cell: (row) => (
                <Bar
                  share={row.self / functions[0].self}
                  kind={`long ${measure.metric === "blocked" ? "blocked" : ""}`}
                />
              ),
            },
          ];
          return <Table columns={columns} rows={functions.filter((row) => row.self > 0)} />;
        }}
      </Loaded>
    </Panel>
  );
}

export function Overview() {
  const { q, from, until } = useRoute().parameters;
  const selection = useSelection(collectorsMetric);
  const products = useQuery("labels/", { limit: SHOWN_PRODUCTS }, "product");
  const anonymous = useQuery("totals", { q: productSelector("") });
  const product =
    q === undefined ? undefined : { q: withLabels(q, { trigger: undefined }), from, until };
  const whole = useQuery("summary", product);
  // Startup times are of all profiles whatever the sample, so they need not wait for comparisons.
  const startups = useQuery("regressions", product && { ...product, sample: 1 });
  const findings = useQuery("regressions", product);
  if (whole.data?.profiles === 0 && !q && !from && !until) return <Welcome />;
  if (products.error || products.data === undefined)
    return <Loaded query={products}>{() => null}</Loaded>;

  const { values, profiles, count } = products.data;
  const unlabelled = anonymous.data?.profiles ? [anonymous.data.profiles] : [];
  const legend = (
    <>
      <Swatch kind="running">Median</Swatch>
      <Swatch kind="tail">95th percentile</Swatch>
    </>
  );
  return (
    <>
      <Products
        products={[...values, ...unlabelled.map(() => "")]}
        profiles={[...profiles, ...unlabelled]}
        count={count + unlabelled.length}
        scope={{ q, from, until }}
      />
      <div class="columns">
        <Panel title="Regressions" subtitle="costliest first, per profile">
          <Loaded query={findings}>{(reply) => <RegressionList {...reply} />}</Loaded>
        </Panel>
        <Panel title="Startup time" subtitle="pick a version to see what changed" tools={legend}>
          <Loaded query={startups}>
            {({ startup }) => <StartupChart startup={startup} selector={product?.q ?? ""} />}
          </Loaded>
        </Panel>
        <Hottest selection={selection} product={product} />
        <Panel
          title="Data quality"
          subtitle={whole.data && `of ${formatCount(whole.data.profiles, "profile")}`}
        >
          <Loaded query={whole}>
            {(summary) => <Quality summary={summary} scope={product ?? {}} />}
          </Loaded>
        </Panel>
      </div>
    </>
  );
}
