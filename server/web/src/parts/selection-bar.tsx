// The row of pickers that edits a selection.
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { formatMoment } from "../core/format";
import { useQuery } from "../core/query";
import type { Summary } from "../core/replies";
import type { Scope } from "../core/selection";
import { type Matcher, parseSelector, withLabels } from "../core/selector";
import { closing, Popover } from "./controls";
import { Icon } from "./icon";
import { FixedOptions, LabelValues, Picker } from "./picker";

const STANDING_LABELS = ["product", "version", "process", "thread", "trigger"];

const RECENT_RANGES: ReadonlyMap<string | undefined, string> = new Map([
  [undefined, "All time"],
  ["now-1h", "Last hour"],
  ["now-24h", "Last 24 hours"],
  ["now-7d", "Last 7 days"],
  ["now-30d", "Last 30 days"],
]);

const METRIC_NOTES: ReadonlyMap<string, string> = new Map([
  ["wall", "CPU and blocked time"],
  ["cpu", "running"],
  ["blocked", "waiting for I/O, locks or a core"],
  ["idle", "waiting for work"],
]);

interface Props {
  scope: Scope;
  onChange(changes: Scope): void;
}

function describeMatchers(matchers: Matcher[]): string | undefined {
  if (matchers.length === 0) return undefined;
  return matchers
    .map(({ operator, value }) => (operator === "=" ? value : `${operator} ${value}`))
    .join(", ");
}

function LabelPicker({ name, scope, onChange, summing }: BarProps & { name: string }) {
  const selector = scope.q ?? "";
  const value = describeMatchers(
    parseSelector(selector)?.filter((each) => each.name === name) ?? [],
  );
  // Another product has other versions, labels and metrics.
  const pick = (picked: string | undefined) =>
    onChange(
      name === "product"
        ? { q: withLabels("", { product: picked }), metric: undefined }
        : { q: withLabels(selector, { [name]: picked }) },
    );
  return (
    <Picker
      name={name}
      value={value}
      onClear={STANDING_LABELS.includes(name) ? undefined : () => pick(undefined)}
    >
      {(close) => (
        <LabelValues
          name={name}
          scope={scope}
          optional={name !== "trigger" || !summing}
          onPick={closing(close, pick)}
        />
      )}
    </Picker>
  );
}

function NewLabel({ scope, onChange }: Props) {
  const [name, setName] = useState<string>();
  const names = useQuery("labels", {
    q: scope.q,
    from: scope.from,
    until: scope.until,
    profile: scope.profile,
  });
  if (name !== undefined) {
    const pick = (value: string | undefined) =>
      onChange({ q: withLabels(scope.q ?? "", { [name]: value }) });
    return <LabelValues name={name} scope={scope} onPick={pick} />;
  }
  const options = (names.data?.labels ?? [])
    .filter((label) => !STANDING_LABELS.includes(label))
    .map((label) => ({ value: label, text: label }));
  return <FixedOptions label="Find a label" options={options} query={names} onPick={setName} />;
}

/** A form whose fields are named after the parameters that they set. */
function ScopeForm({
  onChange,
  children,
}: {
  onChange: Props["onChange"];
  children: ComponentChildren;
}) {
  const onSubmit = (event: SubmitEvent) => {
    event.preventDefault();
    const fields = [...new FormData(event.target as HTMLFormElement)];
    onChange(
      Object.fromEntries(
        fields.map(([name, text]) => [name, text || (name === "q" ? "" : undefined)]),
      ),
    );
  };
  return (
    <form onSubmit={onSubmit}>
      {children}
      <button type="submit" class="primary">
        Apply
      </button>
    </form>
  );
}

function describeRange({ from, until }: Scope): string | undefined {
  if (!until) return from && (RECENT_RANGES.get(from) ?? `since ${formatMoment(from)}`);
  return from ? `${formatMoment(from)} – ${formatMoment(until)}` : `before ${formatMoment(until)}`;
}

export function RangePicker({ scope, onChange }: Props) {
  const range = describeRange(scope);
  return (
    <Picker
      name="time"
      value={range}
      onClear={range ? () => onChange({ from: undefined, until: undefined }) : undefined}
    >
      {(close) => (
        <>
          <div class="menu">
            {[...RECENT_RANGES].map(([from, text]) => (
              <button
                key={text}
                type="button"
                onClick={() => closing(close, onChange)({ from, until: undefined })}
              >
                {text}
              </button>
            ))}
          </div>
          <ScopeForm onChange={closing(close, onChange)}>
            <label>
              From{" "}
              <input name="from" defaultValue={scope.from} placeholder="2025-03-01 or now-2d" />
            </label>
            <label>
              Until <input name="until" defaultValue={scope.until} placeholder="now" />
            </label>
          </ScopeForm>
        </>
      )}
    </Picker>
  );
}

export function MetricPicker({
  metric,
  summary,
  onChange,
}: {
  metric?: string;
  summary?: Summary;
  onChange: Props["onChange"];
}) {
  const options = Object.entries(summary?.metrics ?? {}).map(([name, measured]) => ({
    value: name,
    text: name,
    note: METRIC_NOTES.get(name) ?? measured?.unit,
  }));
  return (
    <Picker name="metric" value={metric || "…"}>
      {(close) => (
        <FixedOptions
          label="Find a metric"
          options={options}
          onPick={closing(close, (picked) => onChange({ metric: picked }))}
        />
      )}
    </Picker>
  );
}

function SelectorEditor({ scope, onChange, more }: Props & { more: boolean }) {
  return (
    <Popover
      label="Edit the selector as text"
      class="selector-editor"
      button={<Icon shape="code" />}
    >
      {(close) => (
        <ScopeForm onChange={closing(close, onChange)}>
          <label>
            Selector
            <input
              name="q"
              class="code"
              defaultValue={scope.q}
              spellcheck={false}
              ref={(input) => input?.focus()}
            />
          </label>
          <small>
            Such as <code>{'product="app",version=~"2\\..*",thread!="io"'}</code>
          </small>
          {more && (
            <>
              <label>
                Only inside markers named <input name="marker" defaultValue={scope.marker} />
              </label>
              <label>
                Totals
                <select name="scale" value={scope.scale ?? ""}>
                  <option value="">As measured</option>
                  <option value="fleet">Scaled to the whole fleet</option>
                </select>
              </label>
            </>
          )}
        </ScopeForm>
      )}
    </Popover>
  );
}

interface BarProps extends Props {
  /** Whether the view adds profiles up: it then takes one trigger, and perhaps a marker or a scale. */
  summing?: boolean;
  /** More pickers, after those for labels. */
  children?: ComponentChildren;
}

export function SelectionBar({ scope, onChange, summing = false, children }: BarProps) {
  const matchers = parseSelector(scope.q ?? "");
  const names = new Set([...STANDING_LABELS, ...(matchers ?? []).map(({ name }) => name)]);
  return (
    <div class="selection">
      {matchers ? (
        [...names].map((name) => (
          <LabelPicker key={name} name={name} scope={scope} onChange={onChange} summing={summing} />
        ))
      ) : (
        <code class="badge bad">{scope.q}</code>
      )}
      {(["profile", "marker", "scale"] as const).map(
        (name) =>
          scope[name] && (
            <button
              key={name}
              type="button"
              class="chip"
              title={`Clear ${name}`}
              onClick={() => onChange({ [name]: undefined })}
            >
              <span class="name">{name}</span> <span class="value">{scope[name]}</span>{" "}
              <Icon shape="close" />
            </button>
          ),
      )}
      <Popover
        label="Add a label"
        button={
          <>
            <Icon shape="plus" /> Label
          </>
        }
      >
        {(close) => <NewLabel scope={scope} onChange={closing(close, onChange)} />}
      </Popover>
      <SelectorEditor scope={scope} onChange={onChange} more={summing} />
      <span class="spacer" />
      {children}
      <RangePicker scope={scope} onChange={onChange} />
    </div>
  );
}
