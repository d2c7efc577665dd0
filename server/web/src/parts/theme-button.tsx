import { toggleTheme, useTheme } from "../core/theme";
import { Icon } from "./icon";

export function ThemeButton() {
  const dark = useTheme() === "dark";
  const label = `Switch to the ${dark ? "light" : "dark"} theme`;
  return (
    <button type="button" class="quiet" aria-label={label} title={label} onClick={toggleTheme}>
      <Icon shape={dark ? "sun" : "moon"} />
    </button>
  );
}
