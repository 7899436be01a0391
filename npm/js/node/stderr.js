// Writes to the host's standard error.
import { encodeUtf8 } from "./bytes.js";
import { drop, stderr } from "./wasi.js";

/** The most that WASI takes in one blocking write. */
const CHUNK = 4096;

/** @param {string | Uint8Array} data */
export function writeStderr(data) {
  const bytes = typeof data === "string" ? encodeUtf8(data) : data;
  // Opened each time, since a handle would not survive the snapshot.
  const stream = stderr.getStderr();
  try {
    for (let at = 0; at < bytes.length; at += CHUNK) {
      stream.blockingWriteAndFlush(bytes.subarray(at, at + CHUNK));
    }
  } catch {
    // The host takes no more of this call's log, which is no reason to fail the call.
  } finally {
    drop(stream);
  }
}
