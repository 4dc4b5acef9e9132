/** What the executing code uses and Safari 16.4 or Chrome 111 lacks. It must be that code's first import. */
import { supply } from "../platform/compat";

supply(Symbol, { dispose: Symbol.for("Symbol.dispose"), asyncDispose: Symbol.for("Symbol.asyncDispose") });

supply(AbortSignal, {
  any(signals: AbortSignal[]) {
    const any = new AbortController();
    for (const signal of signals) {
      if (signal.aborted) any.abort(signal.reason);
      else signal.addEventListener("abort", () => any.abort(signal.reason), { signal: any.signal });
    }
    return any.signal;
  },
});
