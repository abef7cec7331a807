// Bundles the web app. node bundle.mjs NODE_MODULES WEB_FOLDER SITE_FOLDER SHIPPED_JSON
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";

const [modules, web, outdir, shipped] = process.argv.slice(2);
const { build } = createRequire(modules)(join(modules, "esbuild"));

// Resolve packages from the pinned node_modules. An installed wheel has none beside the source, and a
// developer's copy must not be used.
const pinned = {
  name: "pinned",
  setup({ onResolve, resolve }) {
    onResolve({ filter: /^[^./]/ }, ({ path, kind, importer, pluginData }) =>
      importer.startsWith(web) && !pluginData
        ? resolve(path, { kind, resolveDir: modules, pluginData: true })
        : undefined,
    );
  },
};

const shared = {
  absWorkingDir: web,
  outdir,
  bundle: true,
  minify: true,
  target: "chrome116",
  define: { SHIPPED: readFileSync(shipped, "utf8") },
  loader: { ".woff2": "file" },
  plugins: [pinned],
  logLevel: "warning",
};
await build({ ...shared, entryPoints: { app: "./src/main.tsx" }, format: "esm", splitting: true });
await build({ ...shared, entryPoints: { engine: "./src/engine/worker.ts" }, format: "esm" });
await build({ ...shared, entryPoints: { "service-worker": "./src/offline/service-worker.ts" } });
