/** The root component: shows the screen that the route names. */

import { useLayoutEffect, useState } from "preact/hooks";
import { PhoneContext, usePhone, useSignal, useTask } from "./components/hooks";
import { Screen, Splash } from "./components/layout";
import { Toasts } from "./components/toast";
import type { Phone } from "./phone";
import { currentRoute, type Route } from "./route";
import { Assistant } from "./screens/assistant";
import { Details } from "./screens/details";
import { LazyChanges } from "./screens/lazy-changes";
import { List } from "./screens/list";
import { NewTask } from "./screens/new-task";
import { type Pair, Welcome } from "./screens/pairing";
import { Settings } from "./screens/settings";
import { Conversation } from "./task/conversation";
import { Recovery } from "./task/recovery";
import { labels } from "./wording";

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

  const { summaries } = phone.device.taskCache;
  const isHidden = (id = "") => {
    const summary = summaries.get(id);
    return summary !== undefined && phone.passes.hides(summary);
  };
  if (phone.computers.length === 0 && summaries.size === 0) return <Welcome pair={pair} />;
  if (route.screen === "settings") return <Settings pair={pair} />;
  if (route.screen === "assistant") return <Assistant />;
  if (route.screen === "new" && !isHidden(route.from)) return <NewTask key={route.from} from={route.from} />;
  if ("task" in route && !isHidden(route.task)) return <OpenTask key={route.task} route={route} />;
  return <List pair={pair} />;
}

function OpenTask({ route }: { route: Extract<Route, { task: string }> }) {
  const known = usePhone().device.taskCache.summaries.get(route.task);
  const task = useTask(known?.id);
  if (!task)
    return (
      <Screen title={known?.goal ?? labels.task} parent={{ screen: "list" }}>
        <Splash busy title={known ? "" : labels.notHere} text={known ? undefined : labels.notHereText} />
      </Screen>
    );
  if (route.screen === "task") return <Conversation task={task} />;
  if (route.screen === "changes") return <LazyChanges task={task} />;
  if (route.screen === "details") return <Details task={task} />;
  return (
    <Screen title={labels.recovery} parent={{ screen: "task", task: task.id }}>
      <div class="page">
        <Recovery task={task} />
      </div>
    </Screen>
  );
}
