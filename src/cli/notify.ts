import { Refusal } from "../../sync/refusal";
import { plain } from "../task/plain";
import { connect } from "./client";
import type { Params } from "./connection";

type Action = Params<"notify">["action"];

export async function notify(action: Action, address: string | undefined, { json }: { json?: boolean }): Promise<void> {
  const outlets = await (await connect()).call("notify", { action, address });
  if (json) console.log(JSON.stringify(outlets));
  else if (outlets.length === 0)
    console.log("Notifications are off. Turn them on in the phone's settings, or run: baton notify ntfy");
  else {
    for (const { by, to, last } of outlets) {
      const outcome = last?.error ? `failed: ${last.error}` : "the service took it";
      console.log(
        plain(`${by}  ${to}  ${last ? `${new Date(last.at).toLocaleString()}, ${outcome}` : "nothing sent yet"}`),
      );
    }
    if (action === "ntfy") console.log("Subscribe to that topic in the ntfy app, then run: baton notify test");
  }
  const errors = outlets.flatMap(({ last }) => last?.error ?? []);
  if (action === "test" && errors.length > 0) throw new Refusal(`The test failed. ${errors.join(" ")}`);
}
