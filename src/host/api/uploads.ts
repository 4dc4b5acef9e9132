/** Stores the files that a call brings as a task's attachments. */
import { putBlob } from "../../../sync/blobs";
import type { Blobs } from "../../../sync/ports";
import type { Upload } from "../../task/messages/screen";
import type { Attachment } from "../../task/records";

export const storeUploads = (blobs: Blobs, task: string, files: Upload[] = []): Promise<Attachment[]> =>
  Promise.all(
    files.map(async ({ base64, ...file }) => ({
      ...file,
      ...(await putBlob(blobs, task, Uint8Array.fromBase64(base64))),
    })),
  );
