import { connect } from "./client";
import { write } from "./print";

export async function artifact(task: string, name: string): Promise<void> {
  const connection = await connect();
  for (let offset = 0; ; ) {
    const bytes = Uint8Array.fromBase64(await connection.call("artifact", { task, name, offset }));
    if (bytes.length === 0) return;
    await write(bytes);
    offset += bytes.length;
  }
}
