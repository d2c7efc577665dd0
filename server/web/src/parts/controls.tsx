import type { ComponentChildren } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { Icon } from "./icon";

const CONFIRMATION_MS = 1500;
const EDGE_MARGIN = 16;

interface ChoiceProps<T> {
  label: string;
  options: readonly (readonly [value: T, text: string])[];
  value: T;
  onChange(value: T): void;
}

/** A few options side by side, one of them pressed. */
export function Choice<T>({ label, options, value, onChange }: ChoiceProps<T>) {
  return (
    <fieldset class="choice" aria-label={label}>
      {options.map(([option, text]) => (
        <button
          key={text}
          type="button"
          aria-pressed={option === value}
          onClick={() => onChange(option)}
        >
          {text}
        </button>
      ))}
    </fieldset>
  );
}

/** The slash key leads here from anywhere but another field. */
export function SearchBox({
  value,
  onInput,
}: {
  value?: string;
  onInput(value: string | undefined): void;
}) {
  const input = useRef<HTMLInputElement>(null);
  useEffect(() => {
    const onKeyDown = (event: KeyboardEvent) => {
      if (event.key !== "/" || (event.target as Element).matches("input, textarea")) return;
      event.preventDefault();
      input.current?.select();
    };
    addEventListener("keydown", onKeyDown);
    return () => removeEventListener("keydown", onKeyDown);
  }, []);
  return (
    <input
      ref={input}
      type="search"
      class="search"
      aria-label="Search functions"
      placeholder="Search: text or /regex/"
      spellcheck={false}
      value={value ?? ""}
      onInput={(event) => onInput(event.currentTarget.value || undefined)}
    />
  );
}

async function copy(text: string): Promise<void> {
  if (isSecureContext) return navigator.clipboard.writeText(text);
  // A collector reached by plain HTTP on another machine has only the older way.
  const field = document.body.appendChild(document.createElement("textarea"));
  field.value = text;
  field.select();
  document.execCommand("copy");
  field.remove();
}

export function CopyButton({ label, text }: { label: string; text(): string }) {
  const [copied, setCopied] = useState(false);
  const onClick = async () => {
    await copy(text());
    setCopied(true);
    setTimeout(() => setCopied(false), CONFIRMATION_MS);
  };
  return (
    <button type="button" class="quiet" onClick={onClick}>
      {copied ? (
        <>
          <Icon shape="check" /> Copied
        </>
      ) : (
        label
      )}
    </button>
  );
}

export function Snippet({ children }: { children: string }) {
  return (
    <div class="snippet">
      <pre>{children}</pre>
      <CopyButton label="Copy" text={() => children} />
    </div>
  );
}

interface PopoverProps {
  label: string;
  button: ComponentChildren;
  class?: string;
  children(close: () => void): ComponentChildren;
}

export function Popover({ label, button, children, ...rest }: PopoverProps) {
  const [open, setOpen] = useState(false);
  const frame = useRef<HTMLDivElement>(null);
  const popover = useRef<HTMLDivElement>(null);
  const opener = useRef<HTMLButtonElement>(null);
  const close = () => {
    opener.current?.focus();
    setOpen(false);
  };
  useLayoutEffect(() => {
    if (!open || !popover.current) return;
    const overhang =
      popover.current.getBoundingClientRect().right + EDGE_MARGIN - document.body.clientWidth;
    popover.current.style.left = `${-Math.max(overhang, 0)}px`;
    const listening = new AbortController();
    const leave = (event: Event) => frame.current?.contains(event.target as Node) || setOpen(false);
    addEventListener("pointerdown", leave, listening);
    addEventListener("focusin", leave, listening);
    addEventListener("keydown", (event) => event.key === "Escape" && close(), listening);
    return () => listening.abort();
  }, [open]);
  return (
    <div ref={frame} class={`popover-frame ${rest.class ?? ""}`}>
      <button
        ref={opener}
        type="button"
        aria-label={label}
        aria-expanded={open}
        onClick={() => setOpen(!open)}
      >
        {button}
      </button>
      {open && (
        <div ref={popover} class="popover">
          {children(close)}
        </div>
      )}
    </div>
  );
}

export function Stat({
  label,
  children,
  title,
}: {
  label: string;
  children: ComponentChildren;
  title?: string;
}) {
  return (
    <div class="stat" title={title}>
      <span>{label}</span>
      <b>{children}</b>
    </div>
  );
}

/** Wraps a handler so that it first closes its popover. */
export function closing<T>(close: () => void, handler: (value: T) => void): (value: T) => void {
  return (value) => {
    close();
    handler(value);
  };
}
