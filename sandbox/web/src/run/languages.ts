import { type LanguageSupport, StreamLanguage } from "@codemirror/language";

interface Known {
  title: string;
  load: () => Promise<LanguageSupport | StreamLanguage<unknown>>;
}

const loadC = async () => (await import("@codemirror/lang-cpp")).cpp();

/** A language that the config adds works too, by its name and without colours. */
export const knownLanguages = new Map<string, Known>(
  Object.entries({
    c: { title: "C", load: loadC },
    cpp: { title: "C++", load: loadC },
    go: { title: "Go", load: async () => (await import("@codemirror/lang-go")).go() },
    java: { title: "Java", load: async () => (await import("@codemirror/lang-java")).java() },
    javascript: { title: "JavaScript", load: async () => (await import("@codemirror/lang-javascript")).javascript() },
    python: { title: "Python", load: async () => (await import("@codemirror/lang-python")).python() },
    shell: {
      title: "Shell",
      load: async () => StreamLanguage.define((await import("@codemirror/legacy-modes/mode/shell")).shell),
    },
  }),
);

export function titleOf(language: string): string {
  return knownLanguages.get(language)?.title ?? language;
}
