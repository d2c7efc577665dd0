// How far the numbers can be trusted, and what to do where they can't.
import type { ComponentChildren } from "preact";
import { connectionOptions } from "../core/api";
import { formatCount, formatLosses, formatShare } from "../core/format";
import { useQuery } from "../core/query";
import type { FullSummary } from "../core/replies";
import { link } from "../core/route";
import type { Scope } from "../core/selection";
import { Snippet } from "../parts/controls";
import { Icon } from "../parts/icon";
import { Empty } from "../parts/panel";

const GOOD_SHARE = 0.99;
const LISTED_MODULES = 3;

function Check({
  title,
  value,
  good,
  children,
}: {
  title: string;
  value: string;
  good: boolean;
  children: ComponentChildren;
}) {
  return (
    <div class="check">
      <span
        class={good ? "better" : "worse"}
        role="img"
        aria-label={good ? "Good" : "Needs attention"}
      >
        <Icon shape={good ? "check" : "warning"} />
      </span>
      <b>{title}</b>
      <b class={good ? "" : "worse"}>{value}</b>
      <div class="advice">{children}</div>
    </div>
  );
}

function SymbolsAdvice({ scope, total }: { scope: Scope; total: number }) {
  const query = useQuery("symbols/missing", { ...scope, limit: LISTED_MODULES });
  const modules = query.data?.missing ?? [];
  return (
    <>
      <p>
        Add the debug files{modules.length > 0 && " of these modules"}. They also name what is
        stored already.
      </p>
      {query.loading && (
        <p aria-busy="true">
          <i class="spinner" /> Finding the modules…
        </p>
      )}
      {modules.map(({ module, build_id, total: hidden }) => (
        <p key={build_id} class="module">
          <span class="code value">{module}</span>
          <small class="code value">{build_id}</small>
          <span>in {formatShare(hidden, total)} of stacks</span>
        </p>
      ))}
      <Snippet>{`fieldprof symbols add ${connectionOptions()} FILE…`}</Snippet>
    </>
  );
}

export function Quality({ summary, scope }: { summary: FullSummary; scope: Scope }) {
  if (summary.total === 0) return <Empty>Nothing was sampled in this range.</Empty>;
  const { complete, named, dropped } = summary.quality;
  const losses = formatLosses(summary.quality.losses);
  return (
    <>
      <Check title="Complete stacks" value={formatShare(complete)} good={complete >= GOOD_SHARE}>
        {complete >= GOOD_SHARE ? (
          <p>Stacks reach their thread's first function. Nothing to do.</p>
        ) : (
          <p>
            See{" "}
            <a href={link("explore", { ...scope, focus: "[incomplete stack]" })}>
              where the walks stop
            </a>
            . Build that code with <code>-fasynchronous-unwind-tables</code>, and keep frame
            pointers in generated code.
          </p>
        )}
      </Check>
      <Check title="Named by symbols" value={formatShare(named)} good={named >= GOOD_SHARE}>
        {named >= GOOD_SHARE ? (
          <p>The collector has the symbols that matter. Nothing to do.</p>
        ) : (
          <SymbolsAdvice scope={scope} total={summary.total} />
        )}
      </Check>
      <Check title="Dropped samples" value={formatCount(dropped)} good={dropped === 0}>
        {dropped === 0 ? (
          <p>The reporters kept up with every sample.</p>
        ) : (
          <p>
            Their time still counts, under{" "}
            <a href={link("explore", { ...scope, search: "[dropped]" })}>[dropped]</a>. A lower{" "}
            <code>FIELDPROF_HZ</code> lets a reporter keep up.
          </p>
        )}
        {losses && <p>Reported losses: {losses}.</p>}
      </Check>
    </>
  );
}
