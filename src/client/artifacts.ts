/** Reads an artifact from the daemon, one piece a call. */
import type { Connection } from "./connection";

export async function* artifactPieces(connection: Connection, task: string, name: string): AsyncGenerator<Uint8Array> {
  for (let offset = 0; ; ) {
    const bytes = Uint8Array.fromBase64(await connection.call("artifact", { task, name, offset }));
    if (bytes.length === 0) return;
    yield bytes;
    offset += bytes.length;
  }
}
