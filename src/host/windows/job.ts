/** A Windows job object: each child of a member joins it too, and all of them are killed when its holder dies. */
import { dlopen } from "bun:ffi";

const [ACCOUNTING, EXTENDED_LIMITS] = [1, 9];
const [ACCOUNTING_BYTES, ACTIVE_PROCESSES_AT] = [48, 40];
const [LIMITS_BYTES, LIMIT_FLAGS_AT, KILL_ON_CLOSE] = [144, 16, 0x2000];
const SET_QUOTA_AND_TERMINATE = 0x101;
const POLL_MS = 5;

const load = () =>
  dlopen("kernel32.dll", {
    CreateJobObjectW: { args: ["ptr", "ptr"], returns: "u64" },
    SetInformationJobObject: { args: ["u64", "i32", "ptr", "u32"], returns: "i32" },
    QueryInformationJobObject: { args: ["u64", "i32", "ptr", "u32", "ptr"], returns: "i32" },
    AssignProcessToJobObject: { args: ["u64", "u64"], returns: "i32" },
    TerminateJobObject: { args: ["u64", "u32"], returns: "i32" },
    OpenProcess: { args: ["u32", "i32", "u32"], returns: "u64" },
    CloseHandle: { args: ["u64"], returns: "i32" },
  }).symbols;
let kernel: ReturnType<typeof load> | undefined;

function check<T>(result: T, what: string): T {
  if (!result) throw new Error(`Windows refused to ${what}`);
  return result;
}

export class Job {
  private readonly calls: ReturnType<typeof load>;
  private readonly handle: bigint;

  constructor() {
    kernel ??= load();
    this.calls = kernel;
    this.handle = check(kernel.CreateJobObjectW(null, null), "make a job");
    const limits = Buffer.alloc(LIMITS_BYTES);
    limits.writeUInt32LE(KILL_ON_CLOSE, LIMIT_FLAGS_AT);
    check(kernel.SetInformationJobObject(this.handle, EXTENDED_LIMITS, limits, limits.length), "set up a job");
  }

  add(pid: number): void {
    const member = check(this.calls.OpenProcess(SET_QUOTA_AND_TERMINATE, 0, pid), "open a process");
    const isAdded = this.calls.AssignProcessToJobObject(this.handle, member);
    this.calls.CloseHandle(member);
    check(isAdded, "put a process in a job");
  }

  count(): number {
    const facts = Buffer.alloc(ACCOUNTING_BYTES);
    check(this.calls.QueryInformationJobObject(this.handle, ACCOUNTING, facts, facts.length, null), "describe a job");
    return facts.readUInt32LE(ACTIVE_PROCESSES_AT);
  }

  /** Returns when every member is dead. The job is of no more use. */
  async end(status: number): Promise<void> {
    check(this.calls.TerminateJobObject(this.handle, status), "end a job");
    while (this.count() > 0) await Bun.sleep(POLL_MS);
    this.calls.CloseHandle(this.handle);
  }
}

/**
 * The `job` helper process: runs the program in its arguments inside a job object, so that its children die with it.
 */
export async function serveJob(): Promise<never> {
  new Job().add(process.pid);
  process.exit(await Bun.spawn(process.argv.slice(3), { stdio: ["inherit", "inherit", "inherit"] }).exited);
}
