import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';

import { parseManifest } from '../../src/caps/manifest.js';
import { Dispatcher } from '../../src/execute/dispatch/dispatcher.js';
import { valueShapeOf } from '../../src/execute/inputs.js';
import { Fingerprints } from '../../src/execute/resume/fingerprints.js';
import { ResumingRuntime } from '../../src/execute/resume/resuming-runtime.js';
import { ResultStore } from '../../src/execute/resume/store.js';
import { isBuiltIn } from '../../src/plan/layout/chains.js';
import { planMachine } from '../../src/plan/layout/plan-machine.js';
import { loadMachine } from '../../src/plan/load.js';
import { resolveMachine } from '../../src/plan/resolve.js';
import { Catalog } from '../../src/project/catalog.js';
import { Switch } from '../../src/relay/switch.js';
import { Cartridge } from '../../src/sdk/cartridge.js';
import { TimeSlicer } from '../../src/async/time-slicer.js';
import { Item } from '../../src/values/item.js';
import { Scope } from '../../src/async/scope.js';
import { SpoolFolder } from '../../src/values/spool-folder.js';
import { Sequence } from '../../src/values/value.js';
import { frameName } from '../../src/wire/frame.js';
import { DEFAULT_PROTOCOL } from '../../src/wire/protocol-options.js';
import { VirtualClock } from './clock.js';
import { MemoryProcess } from './process.js';
import { Random } from './random.js';
import { Run } from './run.js';

class WatchedFolder extends SpoolFolder {
  readonly paths = [];

  override newPath() {
    this.paths.push(super.newPath());
    return this.paths.at(-1);
  }

  get files() {
    return this.paths.filter((path) => existsSync(path));
  }
}

// It goes by real time, which the virtual clock would not wait for.
Object.defineProperty(TimeSlicer.prototype, 'due', { value: false });

const NOTED_FRAMES = new Set(['REQ', 'CANCEL', 'CLOSE_STREAM']);

/** The real planner, executor, switch and SDK in one process, on a virtual clock. */
export class Rig {
  readonly random;
  readonly clock;
  /** The host's view of the clock, which counts its timers. */
  readonly timers;
  readonly network;
  readonly folder;
  readonly relay;
  readonly dispatcher;
  runtime;
  readonly processes = [];
  /** The host's REQ, CANCEL and CLOSE_STREAM frames. */
  readonly sent = [];
  private readonly catalog = new Catalog([]);
  private readonly providers = [];
  private readonly memoryLimit;
  private launching = 0;

  /** Batches grow only in long maps, so `batchSize` lets a short one have them too. */
  constructor({
    seed = 1,
    memoryLimit = 1 << 18,
    protocol = {},
    network = {},
    batchSize = 0,
  } = {}) {
    this.random = new Random(seed);
    this.clock = new VirtualClock(this.random);
    this.timers = this.clock.counted();
    this.network = { delay: 0.1, cuts: 0.1, capacity: 1 << 16, ...network };
    this.memoryLimit = memoryLimit;
    this.folder = this.newFolder();
    this.relay = new Switch(this.catalog, {
      clock: this.timers,
      folder: this.folder,
      protocol: { ...DEFAULT_PROTOCOL, ...protocol },
      network: 'offline',
      onEvent: () => {},
      onFrame: (_, direction, frame) => {
        const type = frameName(frame.type);
        if (direction === 'out' && NOTED_FRAMES.has(type)) this.sent.push({ ...frame, type });
      },
    });
    this.runtime = this.dispatcher = new Dispatcher(this.relay);
    if (batchSize > 0) this.runtime.batchSize = () => batchSize;
  }

  /** Keeps results in this folder, and reuses those that are there. */
  resumeFrom(root) {
    const store = new ResultStore(root, 1 << 30, this.folder);
    store.open();
    const code = new Fingerprints(async () => ({ files: [], text: '' }), new Scope(), new Set());
    this.runtime = new ResumingRuntime(this.runtime, store, code);
  }

  newFolder() {
    return new WatchedFolder(undefined, this.memoryLimit);
  }

  /** Adds a cartridge with these caps. */
  serve(caps, { name = `cartridge${this.providers.length}`, pools = {} } = {}) {
    const cartridge = new Cartridge({ name, caps, pools });
    const provider = {
      manifest: parseManifest(JSON.parse(JSON.stringify(cartridge.manifest()))),
      origin: 'memory',
      launch: async (events) => {
        this.launching++;
        await this.clock.sleep(this.random.next() * this.network.delay);
        this.launching--;
        this.processes.push(new MemoryProcess(cartridge, events, this));
        return this.processes.at(-1);
      },
    };
    this.providers.push(provider);
    this.catalog.add(provider);
    return this;
  }

  /** Kills a process that serves this alias. Answers whether there was one. */
  crash(alias) {
    const serving = this.processes.filter((each) => each.alive && each.cartridge.spec.caps[alias]);
    const victim = this.random.pick(...serving);
    victim?.kill();
    return victim !== undefined;
  }

  /** An input is a string, an array of strings, or anything that `executePlan` takes. */
  plan(text, { inputs = {}, ...options } = {}) {
    const machine = resolveMachine(loadMachine({ name: 'machine', text }), this.catalog);
    const shapes = [...valuesOf(inputs)].map(([name, value]) => {
      const files = Array.isArray(inputs[name]) && inputs[name][0]?.source !== undefined;
      return [name, { ...valueShapeOf(value), files }];
    });
    const poolsOf = (step) => (isBuiltIn(step) ? [] : this.relay.boundedPools(step));
    const { takesBatches } = this.dispatcher;
    return planMachine(machine, { ...options, poolsOf, takesBatches, inputs: new Map(shapes) });
  }

  /** Takes the options of `planMachine` and of `executePlan`, and a machine's text or a plan. */
  start(machine, options = {}) {
    const plan = typeof machine === 'string' ? this.plan(machine, options) : machine;
    return new Run(this, plan, { ...options, inputs: valuesOf(options.inputs ?? {}) });
  }

  run(machine, options?) {
    return this.start(machine, options).end();
  }

  /** What must hold at the very moment of a verdict. */
  assertNothingHeld() {
    assert.equal(this.relay.leases.size, 0, 'a lease is left');
    for (const cap of this.providers.flatMap(({ manifest }) => manifest.caps)) {
      for (const pool of this.relay.poolsOf(cap)) assert.equal(pool.active, 0, 'a slot is left');
    }
    assert.deepEqual(this.folder.files, [], 'a spool is left');
    // A process has one timer for its start or its heartbeat, and one more while it is ending.
    const allowed = this.processes.map(({ alive, reaped }) => (reaped ? 0 : alive ? 1 : 2));
    assert.ok(this.timers.pending <= allowed.reduce((a, b) => a + b, 0), 'a timer is left');
  }

  /** Shuts the host down, once the cartridges have shown that they too hold nothing. */
  async close() {
    await this.clock.advance(5000);
    for (const { session, folder } of this.processes.filter(({ alive }) => alive)) {
      assert.equal(session.incoming.size + session.outgoing.size, 0, 'a request is left');
      assert.deepEqual(folder.files, [], "a cartridge's spool is left");
    }
    await this.clock.settle(this.relay.close(2000), 'the cartridges to exit');
    assert.equal(this.timers.pending, 0, 'a timer is left after the shutdown');
    assert.ok(!this.launching && !this.processes.some(({ alive }) => alive), 'a process is left');
  }

  removeFolders() {
    for (const { folder } of [this, ...this.processes]) folder.remove();
  }
}

function valuesOf(inputs) {
  const itemOf = (value, place) => (typeof value === 'string' ? new Item(value, place) : value);
  const valueOf = (value) => (Array.isArray(value) ? new Sequence(value.map(itemOf)) : value);
  return new Map(Object.entries(inputs).map(([name, value]) => [name, itemOf(valueOf(value), 0)]));
}
