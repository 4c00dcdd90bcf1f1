import { defineConfig } from "vite";
import { VitePWA } from "vite-plugin-pwa";
import { content } from "./scripts/content.ts";

export default defineConfig({
  base: "./",
  publicDir: ".engine/public",
  worker: { format: "es" },
  build: { chunkSizeWarningLimit: 900, assetsInlineLimit: 0 },
  plugins: [
    content(),
    VitePWA({
      injectRegister: false,
      manifest: {
        name: "diceql workbench",
        short_name: "diceql",
        description: "Exact odds for dice and whole games",
        theme_color: "#f6f4ef",
        icons: [{ src: "icon.svg", sizes: "any", type: "image/svg+xml" }],
      },
      workbox: {
        globPatterns: ["**/*"],
        dontCacheBustURLsMatching: /^(assets|engine|answers)\//,
        maximumFileSizeToCacheInBytes: 20e6,
        navigateFallback: null,
        ignoreURLParametersMatching: [/./],
        clientsClaim: true,
      },
    }),
  ],
});
