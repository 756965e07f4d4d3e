import type { TestContext } from 'node:test';

import { parseManifest } from '../../src/caps/manifest.js';
import type { ExecuteOptions } from '../../src/execute/options.js';
import type { ExitInfo, Provider, TransportEvents } from '../../src/relay/provider.js';
import { Cartridge } from '../../src/sdk/cartridge.js';
import type { CapSpec } from '../../src/sdk/spec.js';
import { deferred, Condition } from '../../src/async/waiting.js';
import { fromJson, json, LIMITS, type Raw, RawPeer } from '../wire/raw-peer.js';
import { type Input, openRig } from './rig.js';

/** One process of a puppet. It does nothing that the test does not tell it to. */
export class PuppetProcess extends RawPeer {
  inputClosed = false;
  killed = false;
  readonly gone = deferred<ExitInfo>();

  constructor(
    readonly events: TransportEvents,
    private readonly manifest: unknown,
  ) {
    super((bytes) => events.data(bytes));
  }

  async hello(meta: Raw = {}) {
    await this.next('HELLO');
    const whole = { ...LIMITS, manifest: json(this.manifest), pools: json({}), ...meta };
    this.send({ type: 'HELLO', id: 0, meta: whole });
  }

  async echo() {
    const check = await this.accept();
    check.grant('request', 8).start({ mediaUrn: 'media:' });
    await check.next('END');
    check.chunk(check.values().join(''));
    check.finish().succeed();
  }

  async answerProbe(pools = {}) {
    const { id } = await this.next('HEARTBEAT');
    this.send({ type: 'HEARTBEAT', id, meta: { pools: json(pools) } });
  }

  exit(how = 'exited with status 0', stderrTail: string[] = []) {
    this.events.end();
    this.gone.resolve({ how, stderrTail });
  }
}

/** A cartridge played by the test, frame by frame. Caps are declared as for the SDK. */
export class Puppet implements Provider {
  readonly origin = 'test';
  readonly manifest;
  readonly children: PuppetProcess[] = [];
  private taken = 0;
  private readonly launched = new Condition();

  constructor(declared: Record<string, object> = { f: {} }, pools = {}) {
    const caps = Object.entries(declared).map(([alias, cap]) => [alias, { ...cap, run() {} }]);
    const spec = {
      name: 'puppet',
      caps: Object.fromEntries(caps) as Record<string, CapSpec>,
      pools,
    };
    const definition = fromJson(json(new Cartridge(spec).manifest()));
    delete definition.capdag_extensions;
    // Like any cap that is not ours, one that does not mention a timeout has the default.
    for (const cap of definition.cap_groups[0].caps) {
      if (!('timeout' in (declared[cap.title] ?? {}))) delete cap.metadata;
    }
    this.manifest = parseManifest(definition);
  }

  urnOf(alias: string) {
    return this.manifest.caps.find(({ aliases }) => aliases.includes(alias))!.urn.toString();
  }

  async launch(events: TransportEvents) {
    const child = new PuppetProcess(events, this.manifest.definition);
    this.children.push(child);
    this.launched.notify();
    return {
      write: (bytes: Buffer) => (child.receive(bytes), true),
      end: () => void (child.inputClosed = true),
      kill() {
        child.killed = true;
        child.exit('was ended by SIGKILL');
      },
      gone: child.gone.promise,
    };
  }

  /** Its next process, before any frame. */
  async spawned() {
    while (this.taken === this.children.length) await this.launched.wait();
    return this.children[this.taken++]!;
  }

  /** Its next process, ready for requests. */
  async started(hello?: Raw) {
    const child = await this.spawned();
    await child.hello(hello);
    await child.echo();
    return child;
  }
}

/** Runs a machine up to the puppet's first request. */
export async function requested(
  t: TestContext,
  {
    caps = { f: {} } as Record<string, object>,
    pools = {},
    machine = 'a -> f -> b',
    a = 'x' as Input,
    hello = {},
    options = {} as ExecuteOptions,
  } = {},
) {
  const puppet = new Puppet(caps, pools);
  const rig = openRig(t, [puppet]);
  const running = rig.run(machine, { a }, options);
  const child = await puppet.started(hello);
  return { ...rig, puppet, child, running, request: await child.accept() };
}
