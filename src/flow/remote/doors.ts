import { isUsersCode } from './modules.js';
import type { Patches } from './patches.js';

/* The ways out of a process whose effects no patch can hold back. */

type Doors = readonly (readonly [owner: object, name: string])[];

export const START_IT_IN_A_NODE = 'start the program in a node, such as the source';

function programs(): Doors {
  const children = process.getBuiltinModule('node:child_process');
  const waited = ['spawnSync', 'execSync', 'execFileSync'].map((name) => [children, name] as const);
  return [[children.ChildProcess.prototype, 'spawn'], ...waited];
}

function network(): Doors {
  const { Socket } = process.getBuiltinModule('node:net');
  return ['connect', 'write', 'end'].map((name) => [Socket.prototype, name]);
}

/** Until the patches are lifted, no program starts and the network is not used. */
export function keepIndoors(patches: Patches, refuse: () => void): void {
  guard([...programs(), ...network()], patches, refuse, () => true);
}

/**
 * Until the patches are lifted, the user's code starts no program, which might empty or remove its
 * output. A package still may as it loads: some ask the system about itself then.
 */
export function refusePrograms(patches: Patches, refuse: () => void): void {
  guard(programs(), patches, refuse, isCalledByUser);
}

/** The script may catch the error, so `refuse` is told first. */
function guard(doors: Doors, patches: Patches, refuse: () => void, isShut: () => boolean): void {
  for (const [owner, name] of doors) {
    patches.add(owner, name, (call, args) => {
      if (!isShut()) return call(...args);
      refuse();
      throw new Error(`${name} is not allowed while the flow is loaded here`);
    });
  }
}

/** What lies below Node's loader has only imported the module that is calling. */
function isCalledByUser(): boolean {
  const frames = stackFrames();
  const loader = frames.findIndex((frame) => frame.includes('node:internal/modules/'));
  return frames.slice(0, loader < 0 ? undefined : loader).some(isUsersCode);
}

function stackFrames(): string[] {
  const limit = Error.stackTraceLimit;
  Error.stackTraceLimit = Infinity;
  const { stack = '' } = new Error();
  Error.stackTraceLimit = limit;
  return stack.split('\n');
}
