// Pickers with completion.
import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { formatCount } from "../core/format";
import { compareVersions } from "../core/order";
import { current, type Query, useQuery } from "../core/query";
import type { Scope } from "../core/selection";
import { withLabels } from "../core/selector";
import { Popover } from "./controls";
import { Icon } from "./icon";

const OFFERED_VALUES = 200;

export interface Option {
  value: string | undefined;
  text: string;
  note?: string;
}

interface OptionsProps {
  label: string;
  options: Option[];
  /** What the options came from, if they take time. */
  query?: Query<unknown>;
  typed: string;
  onType(text: string): void;
  onPick(value: string | undefined): void;
}

export function Options({ label, options, query, typed, onType, onPick }: OptionsProps) {
  const id = useId();
  const input = useRef<HTMLInputElement>(null);
  const [wanted, setWanted] = useState(0);
  const active = Math.min(wanted, options.length - 1);
  useLayoutEffect(() => input.current?.focus(), []);
  useLayoutEffect(
    () => document.getElementById(`${id}-${active}`)?.scrollIntoView({ block: "nearest" }),
    [active],
  );

  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key === "ArrowDown") setWanted(active + 1);
    else if (event.key === "ArrowUp") setWanted(Math.max(active - 1, 0));
    else if (event.key === "Enter" && options[active]) onPick(options[active].value);
    else return;
    event.preventDefault();
  };
  return (
    <>
      <input
        ref={input}
        role="combobox"
        aria-label={label}
        aria-expanded="true"
        aria-controls={id}
        aria-activedescendant={`${id}-${active}`}
        placeholder={label}
        spellcheck={false}
        value={typed}
        onInput={(event) => {
          setWanted(0);
          onType(event.currentTarget.value);
        }}
        onKeyDown={onKeyDown}
      />
      <div id={id} role="listbox" aria-busy={query?.loading}>
        {options.map((option, index) => (
          <button
            key={index}
            id={`${id}-${index}`}
            type="button"
            role="option"
            tabIndex={-1}
            aria-selected={index === active}
            title={option.text}
            onClick={() => onPick(option.value)}
          >
            <span>{option.text}</span>
            <small>{option.note}</small>
          </button>
        ))}
      </div>
      {query?.error && (
        <p class="failure" role="alert">
          {query.error.message}
        </p>
      )}
      {options.length === 0 && !query?.error && (
        <p>{query?.loading ? "Loading…" : "Nothing to choose"}</p>
      )}
    </>
  );
}

function containing(options: Option[], typed: string): Option[] {
  return options.filter(({ text }) => text.toLowerCase().includes(typed.toLowerCase()));
}

/** Options that are all known at once. */
export function FixedOptions(props: Omit<OptionsProps, "typed" | "onType">) {
  const [typed, setTyped] = useState("");
  return (
    <Options
      {...props}
      options={containing(props.options, typed)}
      typed={typed}
      onType={setTyped}
    />
  );
}

interface LabelValuesProps {
  name: string;
  scope: Scope;
  /** Whether "any" is on offer. */
  optional?: boolean;
  onPick(value: string | undefined): void;
}

/** The values that a label has in the rest of the selection. */
export function LabelValues({ name, scope, optional, onPick }: LabelValuesProps) {
  const [typed, setTyped] = useState("");
  const q = name === "product" ? undefined : withLabels(scope.q ?? "", { [name]: undefined });
  const parameters = {
    q,
    from: scope.from,
    until: scope.until,
    profile: scope.profile,
    limit: OFFERED_VALUES,
  };
  const commonest = useQuery("labels/", parameters, name);
  const hasMore = typed !== "" && (commonest.data?.count ?? 0) > OFFERED_VALUES;
  const completions = useQuery(
    "labels/",
    hasMore ? { ...parameters, prefix: typed } : undefined,
    name,
  );
  const query = hasMore ? completions : commonest;

  const reply = current(query) ?? commonest.data;
  const values = (reply?.values ?? []).map((value, index) => ({
    value,
    text: value,
    note: formatCount(reply?.profiles[index] ?? 0, "profile"),
  }));
  if (name === "version") values.sort((a, b) => compareVersions(b.value, a.value));
  const options = containing(values, typed);
  if (optional && !typed) options.unshift({ value: undefined, text: `Any ${name}` });
  if (reply && !typed) options.push({ value: "", text: `No ${name}` });
  if (typed && !values.some(({ value }) => value === typed))
    options.push({ value: typed, text: `Use “${typed}”` });
  return (
    <Options
      label={`Find a ${name}`}
      options={options}
      query={query}
      typed={typed}
      onType={setTyped}
      onPick={onPick}
    />
  );
}

interface PickerProps {
  name: string;
  /** Undefined shows as "any". */
  value: string | undefined;
  onClear?(): void;
  children(close: () => void): ComponentChildren;
}

export function Picker({ name, value, onClear, children }: PickerProps) {
  const text = value === undefined ? "any" : value || "(none)";
  const face = (
    <>
      <span class="name">{name}</span>
      <span class="value" title={text}>
        {text}
      </span>
      {!onClear && <Icon shape="chevron" />}
    </>
  );
  return (
    <div class={`picker ${value === undefined ? "" : "set"}`}>
      <Popover label={`${name}: ${text}`} button={face}>
        {children}
      </Popover>
      {onClear && (
        <button type="button" class="clear" aria-label={`Clear ${name}`} onClick={onClear}>
          <Icon shape="close" />
        </button>
      )}
    </div>
  );
}
