/** Ctrl+F: finds text on the page as it is typed, or on the list, a task. */

import { distanceOf } from "./input/keymap";
import type { Stage } from "./pages/page";
import { pickTask } from "./screens/picker";
import type { Viewport } from "./viewport";
import { WORDS } from "./wording";

export function search(stage: Stage, viewport: Viewport | undefined, initial = ""): void {
  if (!viewport) return pickTask(stage, false);
  const words = WORDS[stage.language];
  let isFound = true;
  stage.composer.ask(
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
