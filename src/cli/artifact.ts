import { connect } from "./client";

export async function artifact(task: string, name: string): Promise<void> {
  const connection = await connect();
  for (let offset = 0; ; ) {
    const bytes = Uint8Array.fromBase64(await connection.call("artifact", { task, name, offset }));
    if (bytes.length === 0) return;
    await new Promise((resolve) => process.stdout.write(bytes, resolve));
    offset += bytes.length;
  }
}
