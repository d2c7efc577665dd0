// Replies as components see them: loading, failed or there.
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { apiAddress, request } from "./api";
import type { Replies } from "./replies";
import type { Parameters } from "./route";
import { Signal, useSignal } from "./signal";

/** Long enough for Back to be instant, short enough that new profiles show. */
const FRESH_MS = 30_000;
const CACHED_REPLIES = 64;

export interface Query<T> {
  /** While loading, this is the reply to the previous question, if there was one. */
  data?: T;
  error?: Error;
  loading: boolean;
}

const cache = new Map<string, { reply: unknown; time: number }>();
/** What ask() is waiting for, so that it is not asked twice. */
const pending = new Map<string, Promise<unknown>>();
const refreshes = new Signal(0);

/** Asks again for everything on the page. */
export function refresh(): void {
  cache.clear();
  refreshes.set(refreshes.value + 1);
}

function cached<T>(address: string): T | undefined {
  const entry = cache.get(address);
  return entry && performance.now() - entry.time < FRESH_MS ? (entry.reply as T) : undefined;
}

async function fetchReply<T>(address: string, signal?: AbortSignal): Promise<T> {
  const reply = await (await request(address, { signal })).json();
  cache.delete(address);
  cache.set(address, { reply, time: performance.now() });
  for (const oldest of [...cache.keys()].slice(0, -CACHED_REPLIES)) cache.delete(oldest);
  return reply;
}

/** For what is asked outside a component. A later useQuery() finds the reply at hand. */
export async function ask<Path extends keyof Replies>(
  path: Path,
  parameters: Parameters,
  part = "",
): Promise<Replies[Path]> {
  const address = apiAddress(path + encodeURIComponent(part), parameters);
  if (!cached(address) && !pending.has(address))
    pending.set(
      address,
      fetchReply(address).finally(() => pending.delete(address)),
    );
  return (cached(address) ?? pending.get(address)) as Promise<Replies[Path]>;
}

/** Runs `load` whenever the key changes; with no key it waits. `known` spares a load. */
export function useLoad<T>(
  key: string | undefined,
  load: (signal: AbortSignal) => Promise<T>,
  known?: T,
): Query<T> {
  const attempt = `${useSignal(refreshes)} ${key}`;
  const settled = useRef<{ attempt?: string; data?: T; error?: Error }>({});
  const [, update] = useState({});
  if (known !== undefined && settled.current.attempt !== attempt) {
    settled.current = { attempt, data: known };
  }

  useLayoutEffect(() => {
    if (key === undefined || settled.current.attempt === attempt) return;
    const controller = new AbortController();
    const settle = (outcome: { data?: T; error?: Error }) => {
      if (controller.signal.aborted) return;
      settled.current = { attempt, ...outcome };
      update({});
    };
    load(controller.signal).then(
      (data) => settle({ data }),
      (error) => settle({ error }),
    );
    return () => controller.abort();
  }, [attempt]);

  const { data, error } = settled.current;
  const loading = settled.current.attempt !== attempt;
  return { data, error: loading ? undefined : error, loading };
}

/** `path` is an operation's path, with `part` as its last part. Without parameters it waits. */
export function useQuery<Path extends keyof Replies>(
  path: Path,
  parameters: Parameters | undefined,
  part = "",
): Query<Replies[Path]> {
  const address = parameters && apiAddress(path + encodeURIComponent(part), parameters);
  return useLoad<Replies[Path]>(
    address,
    (signal) =>
      (pending.get(address ?? "") ?? fetchReply(address ?? "", signal)) as Promise<Replies[Path]>,
    address ? cached(address) : undefined,
  );
}

/** The reply to the present question, and no older one. */
export function current<T>(query: Query<T>): T | undefined {
  return query.loading ? undefined : query.data;
}
