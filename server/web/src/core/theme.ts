import { Signal, useSignal } from "./signal";

export type Theme = "light" | "dark";

const STORAGE_KEY = "fieldprof.theme";
const prefersDark = matchMedia("(prefers-color-scheme: dark)");

function storedTheme(): string | null {
  try {
    return localStorage.getItem(STORAGE_KEY);
  } catch {
    return null; // a sandboxed frame, as build servers show reports in, has no storage
  }
}

function applyTheme(chosen: string | null): Theme {
  const theme = (chosen ? chosen === "dark" : prefersDark.matches) ? "dark" : "light";
  document.documentElement.dataset.theme = theme;
  return theme;
}

const theme = new Signal(applyTheme(storedTheme()));

prefersDark.addEventListener("change", () => theme.set(applyTheme(storedTheme())));

export function useTheme(): Theme {
  return useSignal(theme);
}

export function toggleTheme(): void {
  theme.set(applyTheme(theme.value === "dark" ? "light" : "dark"));
  localStorage.setItem(STORAGE_KEY, theme.value);
}

/** A variable of styles/theme.css, for drawing on a canvas. */
export function themeValue(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}
