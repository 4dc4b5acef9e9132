/** Ctrl+F: incremental search of the page. On the task list it opens the task picker. */

import { distanceOf } from "./input/keymap";
import type { Ui } from "./pages/page";
import { pickTask } from "./screens/picker";
import type { Viewport } from "./viewport";
import { WORDS } from "./wording";

export function search(ui: Ui, viewport: Viewport | undefined, initial = ""): void {
  if (!viewport) return pickTask(ui, false);
  const words = WORDS[ui.language];
  let isFound = true;
  ui.composer.ask(
    {
      label: words.search,
      hint: () => (isFound ? words.hint.search : `${words.noMatch} · ${words.hint.search}`),
      options(text) {
        isFound = viewport.find(text);
        return [];
      },
      key(act) {
        const by = distanceOf(act, viewport.height);
        const onward = act === "submit" || act === "search" ? viewport.direction : undefined;
        const direction = act === "up" ? -1 : act === "down" ? 1 : onward;
        if (by) viewport.scroll(by);
        if (direction) viewport.findNext(direction);
        return Boolean(by || direction);
      },
      closed() {
        [viewport.search, viewport.isSearching] = [undefined, false];
      },
    },
    initial,
  );
  viewport.isSearching = true;
}
