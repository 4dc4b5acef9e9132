import { useState } from "preact/hooks";
import { useAction } from "./components/hooks";
import { importPart } from "./lazy-parts";

export const loadPickers = () => importPart("pickers", () => import("./pickers"));

/** For a dialog that holds a picker. `pickers` is set from when `open` has loaded them until `close`. */
export function usePickers() {
  const [pickers, setPickers] = useState<Awaited<ReturnType<typeof loadPickers>>>();
  const [, act] = useAction();
  return { pickers, open: () => act(() => loadPickers().then(setPickers)), close: () => setPickers(undefined) };
}
