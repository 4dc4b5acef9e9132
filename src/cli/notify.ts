import { Refusal } from "../../sync/refusal";
import { connect } from "../client/connect";
import type { Params } from "../client/connection";
import { plain } from "../task/plain";
import { type Output, print } from "./print";

type Action = Params<"notify">["action"];

export async function notify(action: Action, address: string | undefined, { json }: Output): Promise<void> {
  const destinations = await (await connect()).call("notify", { action, address });
  if (json) print(JSON.stringify(destinations));
  else if (destinations.length === 0)
    print("Notifications are off. Turn them on in the phone's settings, or run: baton notify ntfy");
  else {
    for (const { by, to, last } of destinations) {
      const outcome = last?.error ? `failed: ${last.error}` : "the service took it";
      print(plain(`${by}  ${to}  ${last ? `${new Date(last.at).toLocaleString()}, ${outcome}` : "nothing sent yet"}`));
    }
    if (action === "ntfy") print("Subscribe to that topic in the ntfy app, then run: baton notify test");
  }
  const errors = destinations.flatMap(({ last }) => last?.error ?? []);
  if (action === "test" && errors.length > 0) throw new Refusal(`The test failed. ${errors.join(" ")}`);
}
