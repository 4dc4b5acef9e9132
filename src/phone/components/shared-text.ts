/** Binds a text field to one of a task's shared texts, such as its draft. */
import type { RefObject } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { messageOf } from "../../../sync/refusal";
import type { Seed, SharedText } from "../../../sync/yjs/text-doc";
import { usePhone } from "./hooks";
import { toast } from "./toast";

/**
 * Undefined until it has been read. Give the field `shared.read()` as its value, and call `shared.write` on input. To
 * send it, take a `checkout()`, send that `text`, and then `commit([{ delete: text.length }])`: whatever was typed
 * meanwhile, on any device, stays.
 */
export function useSharedText(
  task: string,
  name: string,
  field: RefObject<HTMLTextAreaElement | null>,
  seed?: Seed,
): SharedText | undefined {
  const { device } = usePhone();
  const [bound, setBound] = useState<{ key: string; shared: SharedText }>();
  const key = `${task} ${name}`;
  useLayoutEffect(() => {
    const binding = device.texts().then(async (texts) => {
      const { doc, close } = await texts.open(task);
      const shared = doc.text(name, seed);
      shared.read();
      // The field changes at once, and not at the next frame: a key pressed in between would undo the merge.
      const stop = doc.changed.on((change) => {
        if (change.name !== name) return;
        const { current } = field;
        if (current && current.value !== shared.read()) {
          const [start, end] = [change.moved(current.selectionStart), change.moved(current.selectionEnd)];
          current.value = shared.read();
          if (document.activeElement === current) current.setSelectionRange(start, end);
        }
        setBound({ key, shared });
      });
      setBound({ key, shared });
      return () => [stop(), close()];
    });
    binding.catch((error) => toast(messageOf(error)));
    return () => void binding.then((unbind) => unbind(), Boolean);
  }, [device, key]);
  return bound?.key === key ? bound.shared : undefined;
}
