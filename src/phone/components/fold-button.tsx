import { labels } from "../wording";
import { Icon } from "./icon";

/** Folds a card down to its title, and opens it again. */
export function FoldButton({ isFolded, setFolded }: { isFolded: boolean; setFolded(isFolded: boolean): void }) {
  return (
    <button
      type="button"
      class="round"
      aria-label={isFolded ? labels.unfold : labels.fold}
      aria-expanded={!isFolded}
      onClick={() => setFolded(!isFolded)}
    >
      <Icon name="down" />
    </button>
  );
}
