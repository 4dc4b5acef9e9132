/** Code that loads on demand, as components use it. */
import type { ComponentChildren } from "preact";
import { memoize } from "../../../sync/memoize";
import { importPart, keep, type Part, PREFETCHED_PARTS } from "../lazy-parts";
import { labels } from "../wording";
import { useLoaded, usePhone } from "./hooks";
import { Screen, Splash } from "./layout";

export interface LazyPart<Module> {
  load(): Promise<Module>;
  /** A hook. After a failure, the part is tried again when a link comes up. */
  use(isWanted?: boolean): { module?: Module; error?: string };
}

/** `part` must be listed in lazy-parts.ts, and its entry module in build/phone.ts. */
export function lazyPart<Module>(part: Part, importIt: () => Promise<Module>): LazyPart<Module> {
  let module: Module | undefined;
  const load = memoize(async () => {
    module = await importPart(part, importIt);
    if (!PREFETCHED_PARTS.includes(part)) keep(part).catch((error) => console.error(`keeping ${part}`, error));
    return module;
  });
  return {
    load,
    use(isWanted = true) {
      const links = usePhone().network.mesh.links.size;
      const { error } = useLoaded(async () => isWanted && !module && load(), module ? [0, true] : [links, isWanted]);
      return { module, error };
    },
  };
}

export function LazyScreen<Module>(props: { part: LazyPart<Module>; draw(module: Module): ComponentChildren }) {
  const { module, error } = props.part.use();
  if (module) return <>{props.draw(module)}</>;
  return (
    <Screen title="" parent={{ screen: "list" }}>
      <Splash busy={!error} title="" text={error && labels.cannotLoadScreen} />
    </Screen>
  );
}
