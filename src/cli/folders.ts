import { resolve } from "node:path";
import { connect } from "../client/connect";
import { plain } from "../task/plain";
import { type Output, print } from "./print";

export async function folders(action: "add" | "remove" | undefined, path: string, { json }: Output): Promise<void> {
  const offered = await (await connect()).call("folders", action ? { [action]: resolve(path) } : {});
  if (json) print(JSON.stringify(offered));
  else if (offered.length > 0) print(plain(offered.join("\n")));
  else print("Other devices can start tasks in no folder here. Offer one with: baton folders add PATH");
}
