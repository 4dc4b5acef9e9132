/** The models that Settings suggests: the saved server's own, then the catalog's. An unsaved address is sent nothing. */
import { withCurrent } from "../../agent/device/model-lists";
import { catalogModels } from "../../agent/models/catalog";
import { VENDORS } from "../../agent/models/vendors";
import { useLoaded, usePhone } from "../components/hooks";
import { type ModelSettings, qualifiedModel } from "../preferences";
import { ModelRows } from "./model-rows";

/** Each provider's suggested model comes first. A page cannot run the SDKs of the clouds that need no key. */
async function catalog() {
  const providers = [...VENDORS].flatMap(([name, { isKeyOptional }]) => (isKeyOptional ? [] : name));
  const lists = await Promise.all(providers.map(catalogModels));
  return [...lists.flatMap((list) => list.slice(0, 1)), ...lists.flatMap((list) => list.slice(1))];
}

export function Suggestions({ saved, ...rows }: { saved: ModelSettings; typed: string; pick(name: string): void }) {
  const { host } = usePhone().hostLoader;
  const { value: served = [] } = useLoaded(async () => (saved.url && saved.model ? host.models?.() : []), []);
  const { value: known = [] } = useLoaded(catalog, []);
  const others = known.filter(({ name }) => !served.some((model) => model.name === name));
  return (
    <ModelRows models={withCurrent([...served, ...others], saved.model && qualifiedModel(saved.model))} {...rows} />
  );
}
