import { connect } from "../client/connect";
import type { Connection } from "../client/connection";
import { write } from "./print";

export async function* artifactPieces(connection: Connection, task: string, name: string): AsyncGenerator<Uint8Array> {
  for (let offset = 0; ; ) {
    const bytes = Uint8Array.fromBase64(await connection.call("artifact", { task, name, offset }));
    if (bytes.length === 0) return;
    yield bytes;
    offset += bytes.length;
  }
}

export async function artifact(task: string, name: string): Promise<void> {
  for await (const bytes of artifactPieces(await connect(), task, name)) await write(bytes);
}
