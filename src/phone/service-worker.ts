/** The service worker: starts the app with no network, and shows pushed notifications. */
import type { PushPayload } from "../task/messages/peer-calls";
import { KEPT_CACHE, markOf } from "./lazy-parts";

/** Set by the build. */
declare const SHELL: { version: string; paths: string[]; parts: Record<string, string[]> };

interface ExtendableEvent {
  waitUntil(work: Promise<unknown>): void;
}

interface Events {
  install: ExtendableEvent;
  activate: ExtendableEvent;
  fetch: { request: Request; respondWith(response: Promise<Response>): void };
  /** Only the computer that holds the subscription's keys can send one. */
  push: ExtendableEvent & { data: { json(): PushPayload } };
  notificationclick: ExtendableEvent & { notification: Notification };
}

interface Client {
  focus(): Promise<unknown>;
  navigate(url: string): Promise<unknown>;
  postMessage(hash: string): void;
}

/** TypeScript cannot load the page's library and the worker's together, so this is the part in use. */
declare const self: {
  registration: ServiceWorkerRegistration;
  skipWaiting(): Promise<void>;
  clients: {
    claim(): Promise<void>;
    matchAll(options: { type: "window" }): Promise<Client[]>;
    openWindow(url: string): Promise<unknown>;
  };
  addEventListener<K extends keyof Events>(type: K, listener: (event: Events[K]) => void): void;
};

async function install(): Promise<void> {
  const cache = await caches.open(SHELL.version);
  await cache.addAll(SHELL.paths.map((path) => new Request(path, { cache: "reload" })));
  const kept = await caches.open(KEPT_CACHE);
  for (const [part, paths] of Object.entries(SHELL.parts)) if (await kept.match(markOf(part))) await kept.addAll(paths);
  await self.skipWaiting();
}

async function activate(): Promise<void> {
  const outdated = (await caches.keys()).filter((name) => name !== SHELL.version && name !== KEPT_CACHE);
  for (const name of outdated) await caches.delete(name);
  const current = new Set(Object.entries(SHELL.parts).flatMap(([part, paths]) => [markOf(part), ...paths]));
  const kept = await caches.open(KEPT_CACHE);
  for (const request of await kept.keys()) if (!current.has(new URL(request.url).pathname)) await kept.delete(request);
  await self.clients.claim();
  // An earlier version's page may not link to the upgraded computer, and cannot load its parts any more.
  // The new page is served only once this has returned, so it is not waited for.
  if (outdated.length > 0)
    for (const client of await self.clients.matchAll({ type: "window" })) void client.navigate("/");
}

/** The cache comes first: a sleeping computer does not refuse a request, it leaves it hanging. */
async function respond(request: Request): Promise<Response> {
  return (await caches.match(request, { ignoreSearch: true, ignoreVary: true })) ?? fetch(request);
}

async function open(hash: string): Promise<void> {
  const [client] = await self.clients.matchAll({ type: "window" });
  if (!client) return void (await self.clients.openWindow(`/${hash}`));
  client.postMessage(hash);
  await client.focus();
}

self.addEventListener("install", (event) => event.waitUntil(install()));
self.addEventListener("activate", (event) => event.waitUntil(activate()));
self.addEventListener("fetch", (event) => {
  // Only same-origin requests: a browser may stop a worker during a model's long reply.
  if (new URL(event.request.url).origin === location.origin) event.respondWith(respond(event.request));
});

self.addEventListener("push", (event) => {
  const { task, title, body } = event.data.json();
  const options = { body, icon: "/icon.png", tag: task || "baton", renotify: true, data: task ? `#task=${task}` : "#" };
  event.waitUntil(self.registration.showNotification(title, options));
});

self.addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(open(String(event.notification.data)));
});
