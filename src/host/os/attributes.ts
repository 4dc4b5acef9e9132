/**
 * What protects a file besides its mode: its owner, group, ACL and other extended attributes. A file that is replaced by
 * a rename is a new inode, and would lose them. With an ACL the mode's group bits are its mask, so the same mode with
 * no ACL gives the group whatever any entry had.
 */
import { dlopen } from "bun:ffi";
import { lchownSync, type Stats } from "node:fs";

type Path = string | Buffer;

const ACLS = ["system.posix_acl_access", "system.posix_acl_default"];
const [COPYFILE_ACL, COPYFILE_XATTR, COPYFILE_NOFOLLOW] = [1, 4, 3 << 18];
const value = Buffer.allocUnsafe(64 * 1024);

const text = (path: Path): Buffer => Buffer.concat([Buffer.from(path), Buffer.of(0)]);

const loadLinux = () =>
  dlopen("libc.so.6", {
    llistxattr: { args: ["ptr", "ptr", "usize"], returns: "i32" },
    lgetxattr: { args: ["ptr", "ptr", "ptr", "usize"], returns: "i32" },
    lsetxattr: { args: ["ptr", "ptr", "ptr", "usize", "i32"], returns: "i32" },
    lremovexattr: { args: ["ptr", "ptr"], returns: "i32" },
  }).symbols;
const loadMac = () =>
  dlopen("libSystem.B.dylib", { copyfile: { args: ["ptr", "ptr", "ptr", "u32"], returns: "i32" } }).symbols;
let linux: ReturnType<typeof loadLinux> | undefined;
let mac: ReturnType<typeof loadMac> | undefined;

/** Each value in base64. Empty on other systems than Linux. */
function attributesOf(file: Path): [name: string, value: string][] {
  if (process.platform !== "linux") return [];
  linux ??= loadLinux();
  const [c, path] = [linux, text(file)];
  const names = value.toString("utf8", 0, Math.max(0, c.llistxattr(path, value, value.length))).split("\0");
  return names.filter(Boolean).flatMap((name) => {
    const size = c.lgetxattr(path, text(name), value, value.length);
    return size < 0 ? [] : [[name, value.toString("base64", 0, size)]];
  });
}

/** An ACL that the file got from its folder goes. An attribute that only root may set is passed over. */
function setAttributes(file: Path, attributes: [string, string][]): void {
  if (process.platform !== "linux") return;
  linux ??= loadLinux();
  for (const name of ACLS) linux.lremovexattr(text(file), text(name));
  for (const [name, base64] of attributes) {
    const bytes = Buffer.from(base64, "base64");
    const failed = linux.lsetxattr(text(file), text(name), text(bytes), bytes.length, 0) < 0;
    if (failed && ACLS.includes(name)) throw new Error("its ACL could not be set");
  }
}

const [OWN_USER, OWN_GROUP] = [process.getuid?.(), process.getgid?.()];

function setOwner(file: Path, uid: number, gid: number): void {
  if (OWN_USER === 0) lchownSync(file, uid, gid);
  else if (gid === OWN_GROUP || process.getgroups?.().includes(gid)) lchownSync(file, -1, gid);
}

/** Gives a file that is about to replace `old` all of its protection but the mode. */
export function inheritProtection(file: Path, old: Path, { uid, gid }: Stats): void {
  if (process.platform === "win32") return;
  setOwner(file, uid, gid);
  if (process.platform !== "darwin") return setAttributes(file, attributesOf(old));
  mac ??= loadMac();
  mac.copyfile(text(old), text(file), null, COPYFILE_ACL | COPYFILE_XATTR | COPYFILE_NOFOLLOW);
}

/**
 * The owner, group and ACLs as one string, or undefined if they are a new file's. Reading an ACL costs as much as the
 * rest of a scan, so it is skipped under modes 644 and 755, where everybody may do what the mask allows.
 */
export function accessOf(
  file: () => Path,
  { uid, gid, mode }: Pick<Stats, "uid" | "gid" | "mode">,
): string | undefined {
  if (OWN_USER === undefined) return undefined;
  const isPlain = (mode & 0o777) === 0o644 || (mode & 0o777) === 0o755;
  if (isPlain && uid === OWN_USER && gid === OWN_GROUP) return undefined;
  const acls = isPlain ? [] : attributesOf(file()).filter(([name]) => ACLS.includes(name));
  if (acls.length === 0 && uid === OWN_USER && gid === OWN_GROUP) return undefined;
  return [uid, gid, ...acls.sort().flat()].join(" ");
}

/** Applies what `accessOf` returned. */
export function setAccess(file: Path, access = `${OWN_USER} ${OWN_GROUP}`): void {
  if (OWN_USER === undefined) return;
  const [uid, gid, ...words] = access.split(" ");
  setOwner(file, Number(uid), Number(gid));
  setAttributes(
    file,
    ACLS.flatMap((name) => (words.includes(name) ? [[name, words[words.indexOf(name) + 1] ?? ""]] : [])),
  );
}
