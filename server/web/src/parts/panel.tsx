// The frame round each answer, and how one that is loading, empty or failed looks.
import type { ComponentChildren } from "preact";
import { type Query, refresh } from "../core/query";
import type { Judged } from "../core/replies";
import { Icon } from "./icon";

interface PanelProps {
  title: string;
  subtitle?: ComponentChildren;
  tools?: ComponentChildren;
  class?: string;
  children: ComponentChildren;
}

export function Panel({ title, subtitle, tools, children, ...rest }: PanelProps) {
  return (
    <section class={`panel ${rest.class ?? ""}`} aria-label={title}>
      <header>
        <h2>{title}</h2>
        {subtitle && <span class="subtitle">{subtitle}</span>}
        {tools && <div class="tools">{tools}</div>}
      </header>
      {children}
    </section>
  );
}

export function Empty({ children }: { children: ComponentChildren }) {
  return (
    <div class="state">
      <p>{children}</p>
    </div>
  );
}

/** That an analysis found nothing, unless it had too little data to say, and what qualifies that. */
export function NothingFound({ reply, children }: { reply: Judged; children: string }) {
  return <Empty>{[...(reply.enough_data ? [children] : []), ...reply.notes].join(" ")}</Empty>;
}

export function Failure({ error, retry }: { error: Error; retry?: () => void }) {
  return (
    <div class="state failure" role="alert">
      <p>
        <Icon shape="warning" /> {error.message}
      </p>
      {retry && (
        <button type="button" onClick={retry}>
          Try again
        </button>
      )}
    </div>
  );
}

interface LoadedProps<T> {
  query: Query<T>;
  children(data: T): ComponentChildren;
}

/** An older answer stays in place, dimmed, while the next is on its way. */
export function Loaded<T>({ query, children }: LoadedProps<T>) {
  if (query.error) return <Failure error={query.error} retry={refresh} />;
  if (query.data === undefined) {
    return (
      <div class="state" role="status" aria-busy="true">
        <p class="loading">
          <i class="spinner" /> Loading…
        </p>
      </div>
    );
  }
  return (
    <div class="loaded" aria-busy={query.loading}>
      {children(query.data)}
    </div>
  );
}

/** A note of the collector's, which puts commands between backquotes. */
export function Note({ text }: { text: string }) {
  return (
    <p>
      {text
        .split(/`([^`]+)`/)
        .map((part, index) => (index % 2 ? <code key={part}>{part}</code> : part))}
    </p>
  );
}

export function Notes({ notes }: { notes: string[] }) {
  if (notes.length === 0) return null;
  return (
    <div class="notes">
      {notes.map((note) => (
        <Note key={note} text={note} />
      ))}
    </div>
  );
}
