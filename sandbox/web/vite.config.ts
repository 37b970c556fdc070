import react from "@vitejs/plugin-react";
import { readFileSync } from "node:fs";
import { defineConfig, type Plugin } from "vite";

// build.license covers only the packages that give code.
const fontLicences: Plugin = {
  name: "font-licences",
  generateBundle() {
    const texts = ["inter", "jetbrains-mono"].map((font) =>
      readFileSync(`node_modules/@fontsource-variable/${font}/LICENSE`, "utf8"),
    );
    this.emitFile({ type: "asset", fileName: "assets/font-licences.txt", source: texts.join("\n") });
  },
};

// xterm.js takes no nonce, and sets style attributes. With these edits it needs no 'unsafe-inline'.
const terminalStyles: Plugin = {
  name: "terminal-styles",
  transform(code, id) {
    if (!id.endsWith("/@xterm/xterm/lib/xterm.mjs")) {
      return;
    }
    const edits: [RegExp, string][] = [
      [/[\w.]+\.createElement\("style"\)/g, 'Object.assign($&,{nonce:document.querySelector("meta[property=csp-nonce]").nonce})'],
      [/(\w+)\.setAttribute\("style",/g, 'Reflect.set($1.style,"cssText",'],
    ];
    for (const [pattern, replacement] of edits) {
      if (code.search(pattern) < 0) {
        this.error(`xterm.js no longer has ${pattern.source}`);
      }
      code = code.replace(pattern, replacement);
    }
    return { code, map: null };
  },
};

export default defineConfig({
  plugins: [react(), fontLicences, terminalStyles],
  base: "./",
  html: { cspNonce: "CSP_NONCE" }, // the service replaces it in each response
  build: {
    outDir: "../internal/dashboard/files/built",
    emptyOutDir: true,
    assetsInlineLimit: 0, // the content security policy admits no data: URL
    chunkSizeWarningLimit: 700,
    license: { fileName: "assets/licences.txt" },
  },
});
