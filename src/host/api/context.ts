/** The parts of the daemon that its control methods work on. */
import type { Device } from "../../agent/device/device";
import type { Supervisor } from "../../agent/owner/supervisor";
import type { Computer } from "../computer/computer";
import type { Home } from "../home/home";
import type { Net } from "../net";

export interface ApiContext {
  build: number;
  home: Home;
  device: Device;
  computer: Computer;
  supervisor: Supervisor;
  net(): Promise<Net>;
  exit(): void;
}
