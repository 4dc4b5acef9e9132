/**
 * The seccomp filter: the system calls that a sandboxed command may not make, as classic BPF for bubblewrap to load.
 */

const X64 = { audit: 0xc000003e, socket: 41, socketpair: 53, clone: 56, unshare: 272, keyring: [248, 249, 250] };
const ARM64 = { audit: 0xc00000b7, socket: 198, socketpair: 199, clone: 220, unshare: 97, keyring: [217, 218, 219] };
const [IO_URING_SETUP, CLONE3, X32_BIT] = [425, 435, 0x40000000];
const [AF_UNIX, AF_VSOCK, CLONE_NEWUSER] = [1, 40, 0x10000000];
/** Set in SOCK_DGRAM and SOCK_RAW, whose pairs can send to any address, and not in the connected kinds. */
const DATAGRAM_BIT = 2;

const [LOAD, IF_EQUAL, IF_ANY_BIT, RETURN] = [0x20, 0x15, 0x45, 0x06];
const [NUMBER_AT, ARCHITECTURE_AT, ARGUMENTS_AT] = [0, 4, 16];
const [ALLOW, EPERM, ENOSYS] = [0x7fff0000, 0x50001, 0x50026];

type Instruction = [code: number, skipIfTrue: number, skipIfFalse: number, value: number];

const load = (offset: number): Instruction => [LOAD, 0, 0, offset];
const answer = (result: number): Instruction => [RETURN, 0, 0, result];
const when = (test: number, value: number, then: Instruction[]): Instruction[] => [
  [test, 0, then.length, value],
  ...then,
];
const onCall = (call: number, then: Instruction[]) => [load(NUMBER_AT), ...when(IF_EQUAL, call, then)];
const refuseIf = (call: number, argument: number, test: number, value: number) =>
  onCall(call, [load(ARGUMENTS_AT + 8 * argument), ...when(test, value, [answer(EPERM)])]);

export function seccompFilter({ unixSockets }: { unixSockets: boolean }): Uint8Array {
  const calls = process.arch === "arm64" ? ARM64 : X64;
  const program: Instruction[] = [
    // Other calling conventions number their calls differently.
    load(ARCHITECTURE_AT),
    [IF_EQUAL, 1, 0, calls.audit],
    answer(ENOSYS),
    load(NUMBER_AT),
    ...when(IF_ANY_BIT, X32_BIT, [answer(ENOSYS)]),
    // The keyring holds the user's secrets. io_uring and clone3 hide their arguments from seccomp; callers do without
    // them.
    ...[...calls.keyring, IO_URING_SETUP, CLONE3].flatMap((call) => onCall(call, [answer(ENOSYS)])),
    // A command's processes are found by their mount namespace, which a new user namespace would let them leave.
    ...[calls.clone, calls.unshare].flatMap((call) => refuseIf(call, 0, IF_ANY_BIT, CLONE_NEWUSER)),
    // A network namespace does not isolate these.
    ...refuseIf(calls.socket, 0, IF_EQUAL, AF_VSOCK),
    ...(unixSockets ? [] : refuseIf(calls.socket, 0, IF_EQUAL, AF_UNIX)),
    ...(unixSockets ? [] : refuseIf(calls.socketpair, 1, IF_ANY_BIT, DATAGRAM_BIT)),
    answer(ALLOW),
  ];
  const words = program.flatMap(([code, ifTrue, ifFalse, value]) => [code | (ifTrue << 16) | (ifFalse << 24), value]);
  return new Uint8Array(Uint32Array.from(words).buffer);
}
