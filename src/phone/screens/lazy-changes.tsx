/** The Changes screen, whose code is fetched when it is first opened. */
import type { Task } from "../../agent/device/loaded-task";
import { REVERTED_WORDING } from "../../task/wording/reverted";
import { useLoaded } from "../components/hooks";
import { Screen, Splash } from "../components/layout";
import { importPart } from "../lazy-parts";

export function LazyChanges({ task }: { task: Task }) {
  const { value: part, error } = useLoaded(() => importPart("changes", () => import("./changes")), []);
  if (part) return <part.Changes task={task} />;
  return (
    <Screen title={REVERTED_WORDING[task.state.language].changes} parent={{ screen: "task", task: task.id }}>
      <Splash busy={!error} title={error ?? ""} />
    </Screen>
  );
}
