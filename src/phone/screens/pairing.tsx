/** Pairing by a pasted link: an app on the home screen never sees a link that the camera opened. */
import { useState } from "preact/hooks";
import { useAction } from "../hooks";
import { Splash } from "../parts/frame";
import { toast } from "../parts/toast";
import { go } from "../route";
import { say } from "../wording";

export type Pair = (link: string) => Promise<void>;

export function PairForm({ pair }: { pair: Pair }) {
  const [link, setLink] = useState("");
  const [busy, act] = useAction();
  const join = async () => {
    await pair(link);
    setLink("");
    toast(undefined);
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
        aria-label={say.pairingLink}
        placeholder={say.pasteLink}
        value={link}
        onInput={({ currentTarget }) => setLink(currentTarget.value)}
      />
      <button type="submit" class="button primary" disabled={busy || link.trim() === ""}>
        {say.pair}
      </button>
    </form>
  );
}

export const Welcome = ({ pair }: { pair: Pair }) => (
  <Splash title={say.welcome} text={say.welcomeText}>
    <PairForm pair={pair} />
  </Splash>
);
