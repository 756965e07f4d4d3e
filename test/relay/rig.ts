import assert from 'node:assert/strict';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { TestContext } from 'node:test';

import { parseManifest } from '../../src/caps/manifest.js';
import type { RunEvent } from '../../src/events/events.js';
import { Failure } from '../../src/events/failure.js';
import { Dispatcher } from '../../src/execute/dispatch/dispatcher.js';
import { executePlan } from '../../src/execute/execute-plan.js';
import { valueShapeOf } from '../../src/execute/inputs.js';
import type { ExecuteOptions, InputValue } from '../../src/execute/options.js';
import { isBuiltIn } from '../../src/plan/layout/chains.js';
import { planMachine } from '../../src/plan/layout/plan-machine.js';
import { loadMachine } from '../../src/plan/load.js';
import { resolveMachine } from '../../src/plan/resolve.js';
import { Reaper } from '../../src/process/reaper.js';
import { serveInHost } from '../../src/project/bundled/in-host.js';
import { Catalog } from '../../src/project/catalog.js';
import { localProvider } from '../../src/project/program-provider.js';
import type { CartridgeProvider } from '../../src/project/provider.js';
import type { LinkSettings } from '../../src/relay/connection.js';
import type { Provider, Transport, TransportEvents } from '../../src/relay/provider.js';
import { Switch } from '../../src/relay/switch.js';
import { Cartridge } from '../../src/sdk/cartridge.js';
import type { CartridgeSpec } from '../../src/sdk/spec.js';
import { Item } from '../../src/values/item.js';
import { SpoolFolder } from '../../src/values/spool-folder.js';
import { Sequence } from '../../src/values/value.js';
import { ignore, Condition } from '../../src/async/waiting.js';
import { DEFAULT_PROTOCOL } from '../../src/wire/protocol-options.js';
import { ManualClock } from '../async/manual-clock.js';

export const BOTH_WAYS = [
  ['with extensions', DEFAULT_PROTOCOL],
  ['in plain frames', { ...DEFAULT_PROTOCOL, extensions: new Set() }],
] as const;

export function scratchFolder(t: TestContext) {
  const path = mkdtempSync(join(tmpdir(), 'capdag-test-'));
  t.after(() => rmSync(path, { recursive: true, force: true }));
  return path;
}

export async function failureOf(work: Promise<unknown>) {
  const thrown = await work.then(
    (result) => assert.fail(`it succeeded: ${JSON.stringify(result)}`),
    (reason) => reason,
  );
  if (!(thrown instanceof Failure)) throw thrown;
  return thrown;
}

/** A cartridge program, as a child process. */
export function program(t: TestContext, path: string) {
  const reaper = new Reaper();
  t.after(() => reaper.close());
  return localProvider(path, reaper);
}

/** The SDK's server in this process, so that a test can hold its functions back. */
export function inProcess(name: string, caps: CartridgeSpec['caps'], pools = {}) {
  const cartridge = new Cartridge({ name, caps, pools });
  const provider = {
    manifest: parseManifest(JSON.parse(JSON.stringify(cartridge.manifest()))),
    origin: 'test',
    launches: 0,
    /** Ends its latest process. */
    die: ignore,
    /** Awaited before each launch. */
    ready: Promise.resolve(),
    async launch(events: TransportEvents): Promise<Transport> {
      provider.launches++;
      await provider.ready;
      const transport = serveInHost(cartridge, new SpoolFolder(), events);
      provider.die = () => transport.kill();
      return transport;
    },
  };
  return provider;
}

export type Input = string | Buffer | string[] | InputValue;

function valueOf(input: Input): InputValue {
  if (Array.isArray(input)) return new Sequence(input.map((each, at) => new Item(each, at)));
  return typeof input === 'string' || Buffer.isBuffer(input) ? new Item(input) : input;
}

/** A real switch and executor over these cartridges. Unless given a clock, time stands still. */
export function openRig(
  t: TestContext,
  providers: Provider[],
  more: Partial<LinkSettings> = {},
  cores = 1,
) {
  const clock = new ManualClock();
  const events: RunEvent[] = [];
  const told = new Condition();
  const onEvent = (event: RunEvent) => {
    events.push(event);
    told.notify();
  };
  const catalog = new Catalog(providers as CartridgeProvider[]);
  const folder = new SpoolFolder();
  const settings = { clock, folder, protocol: DEFAULT_PROTOCOL, network: 'full' as const, onEvent };
  const relay = new Switch(catalog, { ...settings, ...more });
  t.after(() => relay.close(0).then(() => folder.remove()));

  /** Answers each output that was produced: its items, or its value as the only one. */
  async function execute(text: string, given: Record<string, Input>, options?: ExecuteOptions) {
    const inputs = new Map(Object.entries(given).map(([name, each]) => [name, valueOf(each)]));
    const plan = planMachine(resolveMachine(loadMachine({ name: 'test', text }), catalog), {
      inputs: new Map([...inputs].map(([name, value]) => [name, valueShapeOf(value)])),
      poolsOf: (step) => (isBuiltIn(step) ? [] : relay.boundedPools(step)),
    });
    const result = await executePlan(plan, new Dispatcher(relay, cores), {
      inputs,
      onEvent,
      ...options,
    });
    return Object.fromEntries(
      [...result.terminals].flatMap(([name, each]) =>
        each.kind === 'Collected' ? [[name, each.values.map(String)]] : [],
      ),
    );
  }

  return {
    clock,
    events,
    relay,
    run(text: string, given: Record<string, Input> = {}, options?: ExecuteOptions) {
      const running = execute(text, given, options);
      // A script may be a few steps from awaiting it.
      running.catch(ignore);
      return running;
    },
    logs: () =>
      events.flatMap((each) => (each.type === 'log' ? `${each.level}: ${each.message}` : [])),
    async event(fits: (event: RunEvent) => boolean) {
      while (!events.some(fits)) await told.wait();
    },
  };
}
