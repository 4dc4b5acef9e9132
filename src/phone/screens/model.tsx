/** The settings form for the model that this phone calls when it runs a task itself. */
import { useState } from "preact/hooks";
import { PHONE_WORDING } from "../../task/wording/phone";
import { useAction, useLoaded, usePhone } from "../components/hooks";
import { Group } from "../components/layout";
import { keep, OWNER_PARTS } from "../lazy-parts";
import { type ModelSettings, modelSettings, saveModelSettings } from "../preferences";
import { go } from "../route";
import { loadPickers } from "../use-pickers";
import { labels, language } from "../wording";

export function ModelForm() {
  const { store } = usePhone().device.platform;
  const { value, error } = useLoaded(() => modelSettings(store), []);
  const obstacle = isSecureContext ? error : PHONE_WORDING[language].insecure;
  return (
    <Group title={labels.runHere} note={obstacle ? undefined : labels.runHereText}>
      {obstacle ? <p class="row">{obstacle}</p> : value && <Fields saved={value} />}
    </Group>
  );
}

/** What was typed and not saved. It may hold a key, so it is kept in memory only. */
let unsaved: ModelSettings | undefined;

function Fields({ saved }: { saved: ModelSettings }) {
  const { device, hostLoader } = usePhone();
  const [settings, setSettings] = useState(unsaved ?? saved);
  const change = (next: Partial<ModelSettings>) => {
    unsaved = { ...(unsaved ?? settings), ...next };
    setSettings(unsaved);
  };
  const [suggests, setSuggests] = useState(false);
  // If they cannot be loaded, a name can still be typed.
  const { value: pickers } = useLoaded(async () => suggests && loadPickers(), [suggests]);
  const [busy, act] = useAction();
  const save = async () => {
    const [model, url, key] = [settings.model.trim(), settings.url.trim(), settings.key.trim()];
    hostLoader.host.masker.learn([key]);
    await saveModelSettings(device.platform.store, { model, url, key });
    unsaved = undefined;
    // A handoff fetches it too, if this does not get through.
    if (model) keep(...OWNER_PARTS).catch((error) => console.error("keeping the code that runs tasks", error));
    go({ screen: "list" }, "replace");
  };
  const submit = (event: Event) => {
    event.preventDefault();
    void act(save);
  };
  const field = (name: keyof ModelSettings, label: string, placeholder: string) => (
    <label>
      <small>{label}</small>
      <input
        class="field"
        {...(name === "key" ? ({ type: "password" } as const) : ({ type: "text" } as const))}
        inputMode={name === "url" ? "url" : "text"}
        autocomplete="off"
        autocapitalize="off"
        spellcheck={false}
        placeholder={placeholder}
        value={settings[name]}
        // Not on blur, which would move the row or the button from under a finger.
        onFocus={() => setSuggests(name === "model")}
        onInput={({ currentTarget: { value } }) => change({ [name]: value })}
      />
    </label>
  );
  const pick = (model: string) => {
    change({ model });
    setSuggests(false);
  };
  return (
    <form class="fields" onSubmit={submit}>
      {field("model", labels.model, "anthropic/NAME, openai/NAME, …")}
      {suggests && pickers && (
        <pickers.Suggestions saved={saved} typed={settings.model === saved.model ? "" : settings.model} pick={pick} />
      )}
      {field("url", labels.baseUrl, labels.baseUrlHint)}
      {field("key", labels.apiKey, "")}
      <button type="submit" class="button primary" disabled={busy}>
        {labels.save}
      </button>
    </form>
  );
}
