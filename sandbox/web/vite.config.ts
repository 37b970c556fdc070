import react from "@vitejs/plugin-react";
import { defineConfig } from "vite";

export default defineConfig({
  plugins: [react()],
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
