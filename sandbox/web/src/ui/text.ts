/** Spells out the characters that would hide or reorder a container's text. */
export function visible(text: string): string {
  return text.replace(/\r\n|[^\P{Cc}\n\t]|\p{Bidi_Control}/gu, (found) => {
    const code = found.charCodeAt(0);
    return found === "\r\n" ? "\n" : `\\${code < 0x100 ? "x" : "u"}${code.toString(16).padStart(code < 0x100 ? 2 : 4, "0")}`;
  });
}

export function sentence(phrase: string): string {
  return phrase.charAt(0).toUpperCase() + phrase.slice(1) + (/[.?!]$/.test(phrase) ? "" : ".");
}

/** Takes the units in rising order, each with its size. */
function scaled(amount: number, units: Record<string, number>): string {
  const [unit, worth] = Object.entries(units).findLast(([, worth]) => worth <= Math.max(amount, 1)) ?? ["", 1];
  const value = amount / worth;
  return `${value < 1000 ? Number(value.toPrecision(3)) : Math.round(value)} ${unit}`;
}

export function size(bytes: number): string {
  return scaled(bytes, { B: 1, KiB: 2 ** 10, MiB: 2 ** 20, GiB: 2 ** 30 });
}

export function duration(ms: number): string {
  return scaled(ms, { ms: 1, s: 1000, min: 60_000, h: 3_600_000 });
}

export function count(amount: number, noun: string, plural = `${noun}s`): string {
  return `${amount.toLocaleString("en")} ${amount === 1 ? noun : plural}`;
}

export function clock(time: string): string {
  return new Date(time).toLocaleTimeString("en-GB");
}

export function dayAndClock(time: string): string {
  return `${new Date(time).toLocaleDateString("en-GB", { day: "numeric", month: "short" })}, ${clock(time)}`;
}
