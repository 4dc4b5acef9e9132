import { artifactPieces } from "../client/artifacts";
import { connect } from "../client/connect";
import { write } from "../client/stdio";

export async function artifact(task: string, name: string): Promise<void> {
  for await (const bytes of artifactPieces(await connect(), task, name)) await write(bytes);
}
