/** Pairing by a pasted link: an app on the home screen never sees a link that the camera opened. */
import { useState } from "preact/hooks";
import { useAction } from "../components/hooks";
import { RouteLink, Splash } from "../components/layout";
import { go } from "../route";
import { labels } from "../wording";

export type Pair = (link: string) => Promise<void>;

export function PairForm({ pair }: { pair: Pair }) {
  const [link, setLink] = useState("");
  const [busy, act] = useAction();
  const join = async () => {
    await pair(link);
    setLink("");
    go({ screen: "list" }, "replace");
  };
  const submit = (event: Event) => {
    event.preventDefault();
    void act(join);
  };
  return (
    <form class="pair" onSubmit={submit}>
      <input
        class="field"
        inputMode="url"
        autocomplete="off"
        autocapitalize="off"
        spellcheck={false}
        aria-label={labels.pairingLink}
        placeholder={labels.pasteLink}
        value={link}
        onInput={({ currentTarget }) => setLink(currentTarget.value)}
      />
      <button type="submit" class="button primary" disabled={busy || link.trim() === ""}>
        {labels.pair}
      </button>
    </form>
  );
}

export const Welcome = ({ pair }: { pair: Pair }) => (
  <Splash title={labels.welcome} text={labels.welcomeText}>
    <PairForm pair={pair} />
    <RouteLink to={{ screen: "settings" }} class="button quiet">
      {labels.settings}
    </RouteLink>
  </Splash>
);
