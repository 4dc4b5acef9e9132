import { resolve } from "node:path";
import { plain } from "../task/plain";
import { connect } from "./client";

export async function folders(
  action: "add" | "remove" | undefined,
  path: string,
  { json }: { json?: boolean },
): Promise<void> {
  const offered = await (await connect()).call("folders", action ? { [action]: resolve(path) } : {});
  if (json) console.log(JSON.stringify(offered));
  else if (offered.length > 0) console.log(plain(offered.join("\n")));
  else console.log("Other devices can start tasks in no folder here. Offer one with: baton folders add PATH");
}
