import "@xterm/xterm/css/xterm.css";
import { FitAddon } from "@xterm/addon-fit";
import { Terminal } from "@xterm/xterm";

const fontSize = 13;
const fontFamily = '"JetBrains Mono", ui-monospace, monospace';

/** The escape sequences that set a title, make a link or write to the clipboard. */
const ignoredCommands = [0, 1, 2, 8, 52];

// The size of a cell is measured once.
await document.fonts.load(`${fontSize}px ${fontFamily}`).catch(() => []);

/** Opens a terminal that fills its parent, until the signal. */
export function openScreen(parent: HTMLElement, signal: AbortSignal): Terminal {
  const theme = { background: getComputedStyle(parent).backgroundColor, foreground: getComputedStyle(parent).color };
  const terminal = new Terminal({ fontSize, fontFamily, theme, minimumContrastRatio: 4.5, scrollback: 5000, logLevel: "off" });
  for (const command of ignoredCommands) {
    terminal.parser.registerOscHandler(command, () => true);
  }
  terminal.attachCustomKeyEventHandler((event) => !isForBrowser(event, terminal));
  const fit = new FitAddon();
  terminal.loadAddon(fit);
  terminal.open(parent);
  terminal.element?.addEventListener("copy", () => terminal.clearSelection()); // so that the next Ctrl+C interrupts
  fit.fit();
  const observer = new ResizeObserver(() => fit.fit());
  observer.observe(parent);
  signal.addEventListener("abort", () => {
    observer.disconnect();
    terminal.dispose();
  });
  return terminal;
}

/** These keys leave the terminal, paste, and copy. */
function isForBrowser({ key, ctrlKey, shiftKey, altKey }: KeyboardEvent, terminal: Terminal): boolean {
  if (key === "Tab") {
    return shiftKey;
  }
  return ctrlKey && !altKey && (key === "v" || (key === "c" && terminal.hasSelection()));
}
