/** Caches one complete version of the site. A new version is installed beside it, atomically. */

import { sha256 } from "../bytes";

declare const self: ServiceWorkerGlobalScope;
/** site.py prepends this constant to the script. */
declare const LISTING: { version: string; files: Record<string, string> };

const TYPES: Record<string, string> = {
  css: "text/css",
  html: "text/html; charset=utf-8",
  js: "text/javascript",
  json: "application/json",
  mjs: "text/javascript",
  png: "image/png",
  svg: "image/svg+xml",
  txt: "text/plain; charset=utf-8",
  wasm: "application/wasm",
  webmanifest: "application/manifest+json",
};
const { scope } = self.registration;
const CACHE_PREFIX = `${scope} site `;
const CACHE = CACHE_PREFIX + LISTING.version;

/** Reuses an identical file from an earlier version or an interrupted install, so most updates are small. */
async function cachedCopy(name: string, hash: string) {
  for (const cacheName of await caches.keys()) {
    const cached = await caches.match(scope + name, { cacheName });
    if (cached?.headers.get("ETag") === hash) return cached;
  }
}

async function downloaded(name: string, hash: string) {
  const { body } = await fetch(`${scope}${name}.gzip`, { cache: "no-store" });
  const bytes = await new Response(body?.pipeThrough(new DecompressionStream("gzip"))).arrayBuffer();
  if ((await sha256(bytes)) !== hash) throw new Error(`${name} is not of this version.`);
  const type = TYPES[name.slice(name.lastIndexOf(".") + 1)] ?? "application/octet-stream";
  return new Response(bytes, { headers: { "Content-Type": type, ETag: hash } });
}

/** One file at a time: Chrome ends an install after five minutes, and only whole files are kept for the next. */
async function install() {
  const cache = await caches.open(CACHE);
  for (const [name, hash] of Object.entries(LISTING.files)) {
    await cache.put(scope + name, (await cachedCopy(name, hash)) ?? (await downloaded(name, hash)));
  }
}

async function activate() {
  // A still newer version may be installing at this moment, and its files must stay.
  if (!self.registration.installing && !self.registration.waiting) {
    const others = (await caches.keys()).filter((name) => name.startsWith(CACHE_PREFIX) && name !== CACHE);
    await Promise.all(others.map((name) => caches.delete(name)));
  }
  await self.clients.claim();
}

self.oninstall = (event) => event.waitUntil(install());
self.onactivate = (event) => event.waitUntil(activate());
self.onmessage = () => self.skipWaiting();

self.onfetch = (event) => {
  const address = event.request.url.replace(/[?#].*/, "");
  const name = address.slice(scope.length) || "index.html";
  if (!address.startsWith(scope) || !Object.hasOwn(LISTING.files, name)) return;
  event.respondWith(
    caches.match(scope + name, { cacheName: CACHE }).then((cached) => cached ?? fetch(event.request)),
  );
};
