/** Routing. The route lives in the URL's fragment, so the server never learns which task is open. */

export type Route =
  | { screen: "list" | "settings" | "assistant" | "schedules" }
  | { screen: "new"; from?: string }
  | { screen: "task" | "details" | "recovery" | "changes"; task: string; step?: string };

export function hrefOf(route: Route): string {
  if ("task" in route)
    return `#task=${route.task}${route.screen === "task" ? "" : `&${route.screen}`}${route.step ? `=${route.step}` : ""}`;
  if (route.screen === "new") return `#new=${route.from ?? ""}`;
  return route.screen === "list" ? "#" : `#${route.screen}`;
}

export function currentRoute(): Route {
  const fields = new URLSearchParams(location.hash.slice(1));
  const task = fields.get("task");
  if (task)
    return {
      screen: (["details", "recovery", "changes"] as const).find((name) => fields.has(name)) ?? "task",
      task,
      step: fields.get("changes") || undefined,
    };
  if (fields.has("new")) return { screen: "new", from: fields.get("new") || undefined };
  if (fields.has("assistant")) return { screen: "assistant" };
  if (fields.has("schedules")) return { screen: "schedules" };
  return { screen: fields.has("settings") ? "settings" : "list" };
}

/** Takes a pairing link, whole or cut short, out of the address bar and the back button's reach. */
export function takePairingLink(): string | undefined {
  if (!/^#[\w-]{20,}$/.test(location.hash)) return undefined;
  const link = `${location.origin}/${location.hash}`;
  history.replaceState(null, "", "/");
  return link;
}

export function go(route: Route, how: "push" | "replace" = "push"): void {
  if (how === "push") history.pushState({ inside: true, from: hrefOf(currentRoute()) }, "", hrefOf(route));
  else history.replaceState(history.state, "", hrefOf(route));
  dispatchEvent(new PopStateEvent("popstate"));
}

/** Like the system's back gesture, except that a screen opened from a notification goes up and not out. */
export function back(parent: Route): void {
  if (history.state?.inside) history.back();
  else go(parent, "replace");
}

/** Leaves a screen whose job is done for `route`, without making a second entry for it in the history. */
export function returnTo(route: Route): void {
  if (history.state?.from === hrefOf(route)) history.back();
  else go(route, "replace");
}
