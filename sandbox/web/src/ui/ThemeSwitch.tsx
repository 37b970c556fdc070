import { useLayoutEffect, useState, useSyncExternalStore } from "react";
import { Icon } from "./Icon";

const themeKey = "theme";
const prefersDark = matchMedia("(prefers-color-scheme: dark)");

function watchSystem(onChange: () => void) {
  prefersDark.addEventListener("change", onChange);
  return () => prefersDark.removeEventListener("change", onChange);
}

/** The theme is the system's until one is chosen. */
export function ThemeSwitch() {
  const system = useSyncExternalStore(watchSystem, () => (prefersDark.matches ? "dark" : "light"));
  const [chosen, setChosen] = useState(() => localStorage.getItem(themeKey));
  const theme = chosen ?? system;
  const other = theme === "dark" ? "light" : "dark";
  useLayoutEffect(() => {
    document.documentElement.dataset.theme = theme;
  }, [theme]);
  return (
    <button
      className="quiet"
      aria-label={`Use the ${other} theme`}
      onClick={() => {
        localStorage.setItem(themeKey, other);
        setChosen(other);
      }}
    >
      <Icon name={other === "dark" ? "moon" : "sun"} />
    </button>
  );
}
