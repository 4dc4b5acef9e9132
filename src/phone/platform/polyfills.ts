/** Polyfills for Safari 16.4 and Chrome 111 that the shared code needs. It must be the page's first import. */
import { bytesToHex, hexToBytes } from "@noble/hashes/utils.js";
import { fromBase64UrlEncoded, toBase64, toBase64UrlEncoded } from "lib0/buffer";

export function polyfill(target: object, methods: Record<string, unknown>): void {
  for (const [name, value] of Object.entries(methods))
    if (!(name in target)) Object.defineProperty(target, name, { value, writable: true, configurable: true });
}

// baton asks for plain base64, or with options for unpadded base64url.
polyfill(Uint8Array, { fromHex: hexToBytes, fromBase64: fromBase64UrlEncoded });
polyfill(Uint8Array.prototype, {
  toHex(this: Uint8Array) {
    return bytesToHex(this);
  },
  toBase64(this: Uint8Array, options?: object) {
    return options ? toBase64UrlEncoded(this) : toBase64(this);
  },
});

polyfill(Promise, {
  withResolvers() {
    const resolvers = {};
    const promise = new Promise((resolve, reject) => Object.assign(resolvers, { resolve, reject }));
    return { ...resolvers, promise };
  },
});

polyfill(Map, {
  groupBy<T, K>(items: Iterable<T>, keyOf: (item: T) => K) {
    const groups = new Map<K, T[]>();
    for (const item of items) {
      const key = keyOf(item);
      const group = groups.get(key) ?? [];
      group.push(item);
      groups.set(key, group);
    }
    return groups;
  },
});

function parse(url: string, base?: string): URL | null {
  try {
    return new URL(url, base);
  } catch {
    return null;
  }
}

polyfill(URL, { parse, canParse: (url: string, base?: string) => parse(url, base) !== null });
