const paths = {
  check: "m3.5 8.5 3 3 6-7",
  cross: "m4.5 4.5 7 7m0-7-7 7",
  alert: "M8 3.5v5.5m0 3v.01",
  dash: "M4.5 8h7",
  dot: "M8 8v.01",
  busy: "M8 3a5 5 0 1 1-5 5",
  play: "M4.5 3v10l8-5z",
  stop: "M4 4h8v8H4z",
  chevron: "m6 4 4 4-4 4",
  sun: "M8 5.5a2.5 2.5 0 1 0 .01 0M8 1.5v1m0 11v1M1.5 8h1m11 0h1M3.4 3.4l.7.7m7.8 7.8.7.7m0-9.2-.7.7m-7.8 7.8-.7.7",
  moon: "M13.5 9.5a5.7 5.7 0 0 1-7-7 5.7 5.7 0 1 0 7 7",
};

export type IconName = keyof typeof paths;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg className="icon" data-icon={name} viewBox="0 0 16 16" aria-hidden>
      <path d={paths[name]} />
    </svg>
  );
}
