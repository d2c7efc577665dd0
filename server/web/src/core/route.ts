// All that a view shows is in the address, as #/view?name=value, so links and Back just work.
import { Signal, useSignal } from "./signal";

export type Parameters = Record<string, string | number | undefined>;

export interface Route {
  view: string;
  parameters: Record<string, string | undefined>;
}

export function queryString(parameters: Parameters): string {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(parameters)) {
    if (value !== undefined) query.set(name, String(value));
  }
  const text = query.toString();
  return text && `?${text}`;
}

export function readRoute(): Route {
  const [, view, query] = /^#?\/?([^?]*)\??(.*)$/s.exec(location.hash) ?? [];
  return { view: view ?? "", parameters: Object.fromEntries(new URLSearchParams(query)) };
}

const route = new Signal(readRoute());

addEventListener("hashchange", () => route.set(readRoute()));

export function useRoute(): Route {
  return useSignal(route);
}

export function link(view: string, parameters: Parameters = {}): string {
  return `#/${view}${queryString(parameters)}`;
}

/** The present view with some parameters changed; undefined removes one. */
export function linkWith(changes: Parameters): string {
  return link(route.value.view, { ...route.value.parameters, ...changes });
}

export function go(address: string): void {
  if (address !== location.hash) history.pushState(null, "", address);
  route.set(readRoute());
}

/** A step that Back undoes. */
export function change(changes: Parameters): void {
  go(linkWith(changes));
}

/** A change too small for a step of its own, such as a letter typed or a default filled in. */
export function amend(changes: Parameters): void {
  history.replaceState(null, "", linkWith(changes));
  route.set(readRoute());
}
