/** The root component: shows the screen that the route names. */

import { useEffect, useLayoutEffect, useState } from "preact/hooks";
import { hasEnded } from "../task/state";
import { PhoneContext, usePhone, useSignal, useTask } from "./components/hooks";
import { Screen, Splash } from "./components/layout";
import { LazyScreen, lazyPart } from "./components/lazy";
import { markdownPart } from "./components/markdown";
import { Toasts } from "./components/toast";
import type { Phone } from "./phone";
import { currentRoute, type Route } from "./route";
import { List } from "./screens/list";
import { type Pair, Welcome } from "./screens/pairing";
import { Conversation } from "./task/conversation";
import { labels } from "./wording";

const screensPart = lazyPart("screens", () => import("./screens"));
const changesPart = lazyPart("changes", () => import("./changes/screen"));

export function App({ phone, pair }: { phone: Phone; pair: Pair }) {
  return (
    <PhoneContext.Provider key={phone.device.key} value={phone}>
      <Router pair={pair} />
      <Toasts />
    </PhoneContext.Provider>
  );
}

function Router({ pair }: { pair: Pair }) {
  const phone = usePhone();
  const [route, setRoute] = useState(currentRoute);
  useSignal(phone.changed);
  useSignal(phone.device.taskCache.changed);
  useLayoutEffect(() => {
    const follow = () => setRoute(currentRoute());
    addEventListener("popstate", follow);
    return () => removeEventListener("popstate", follow);
  }, []);
  useEffect(() => {
    for (const part of [markdownPart, screensPart]) part.load().catch(console.warn);
  }, [phone.network.mesh.links.size]);

  const { summaries } = phone.device.taskCache;
  const isHidden = (id = "") => {
    const summary = summaries.get(id);
    return summary !== undefined && phone.passes.hides(summary);
  };
  if (route.screen === "settings")
    return <LazyScreen part={screensPart} draw={({ Settings }) => <Settings pair={pair} />} />;
  if (phone.computers.length === 0 && summaries.size === 0) return <Welcome pair={pair} />;
  if (route.screen === "assistant") return <LazyScreen part={screensPart} draw={({ Assistant }) => <Assistant />} />;
  if (route.screen === "schedules") return <LazyScreen part={screensPart} draw={({ Schedules }) => <Schedules />} />;
  if (route.screen === "new" && !isHidden(route.from))
    return <LazyScreen part={screensPart} draw={({ NewTask }) => <NewTask key={route.from} from={route.from} />} />;
  if ("task" in route && !isHidden(route.task)) return <OpenTask key={route.task} route={route} />;
  return <List pair={pair} />;
}

function OpenTask({ route }: { route: Extract<Route, { task: string }> }) {
  const known = usePhone().device.taskCache.summaries.get(route.task);
  const task = useTask(known?.id);
  // So that it opens at once, and offline.
  changesPart.use(!!known && hasEnded(known));
  if (!task)
    return (
      <Screen title={known?.goal ?? labels.task} parent={{ screen: "list" }}>
        <Splash busy title={known ? "" : labels.notHere} text={known ? undefined : labels.notHereText} />
      </Screen>
    );
  if (route.screen === "task") return <Conversation task={task} />;
  if (route.screen === "changes")
    return (
      <LazyScreen key="changes" part={changesPart} draw={({ Changes }) => <Changes task={task} first={route.step} />} />
    );
  if (route.screen === "details")
    return <LazyScreen part={screensPart} draw={({ Details }) => <Details task={task} />} />;
  return <LazyScreen part={screensPart} draw={({ Recovery }) => <Recovery task={task} />} />;
}
