/**
 * Polyfills for Safari 16.4 and Chrome 111 that only the code under host/ needs. It must be that code's first import.
 */
import { polyfill } from "../platform/polyfills";

polyfill(Symbol, { dispose: Symbol.for("Symbol.dispose"), asyncDispose: Symbol.for("Symbol.asyncDispose") });

polyfill(AbortSignal, {
  any(signals: AbortSignal[]) {
    const any = new AbortController();
    for (const signal of signals) {
      if (signal.aborted) any.abort(signal.reason);
      else signal.addEventListener("abort", () => any.abort(signal.reason), { signal: any.signal });
    }
    return any.signal;
  },
});
