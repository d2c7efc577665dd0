// The collector's REST API, and the token that it may ask for.
import { type Parameters, queryString } from "./route";
import { Signal } from "./signal";

const TOKEN_KEY = "fieldprof.token";
const UNAUTHORIZED = 401;

export class ApiError extends Error {
  /** `status` is 0 if no reply came. */
  constructor(
    message: string,
    readonly status: number,
  ) {
    super(message);
  }
}

export const needsSignIn = new Signal(false);

export function storedToken(): string | null {
  return sessionStorage.getItem(TOKEN_KEY) ?? localStorage.getItem(TOKEN_KEY);
}

/** Loads the page afresh, so that nothing read with the old token stays. */
export function replaceToken(token: string | null, remember = false): void {
  sessionStorage.removeItem(TOKEN_KEY);
  localStorage.removeItem(TOKEN_KEY);
  if (token) (remember ? localStorage : sessionStorage).setItem(TOKEN_KEY, token);
  location.reload();
}

export function apiAddress(path: string, parameters: Parameters = {}): string {
  return `api/v1/${path}${queryString(parameters)}`;
}

async function failure(response: Response): Promise<ApiError> {
  const reply = await response.json().catch(() => undefined);
  const fallback = `The collector answered ${response.status} ${response.statusText}`;
  return new ApiError(reply?.error ?? fallback, response.status);
}

/** Rejects with an ApiError unless the reply is a success. */
export async function request(
  address: string,
  options: RequestInit = {},
  token = storedToken(),
): Promise<Response> {
  const headers: HeadersInit = token ? { Authorization: `Bearer ${token}` } : {};
  const response = await fetch(address, { ...options, headers }).catch(() => {
    throw new ApiError("The collector can't be reached. Is it running?", 0);
  });
  if (response.status === UNAUTHORIZED) needsSignIn.set(true);
  if (!response.ok) throw await failure(response);
  return response;
}

export function saveFile(content: Blob, name: string): void {
  const anchor = document.createElement("a");
  anchor.href = URL.createObjectURL(content);
  anchor.download = name;
  anchor.click();
  setTimeout(() => URL.revokeObjectURL(anchor.href), 60_000);
}

/** By fetch, since a plain link can't carry the token. */
export async function download(address: string): Promise<void> {
  const response = await request(address);
  const name = /filename="?([^";]+)/.exec(response.headers.get("Content-Disposition") ?? "");
  saveFile(await response.blob(), name?.[1] ?? "profile");
}

/** This collector, as a reporter or the command line is given it. */
export function collectorUrl(): string {
  return new URL(".", location.href).href.replace(/\/$/, "");
}

export function connectionOptions(): string {
  return `--url ${collectorUrl()}${storedToken() ? " --token TOKEN" : ""}`;
}
