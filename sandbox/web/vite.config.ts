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

export default defineConfig({
  plugins: [react(), fontLicences],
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
