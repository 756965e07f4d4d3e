import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import type { TestContext } from 'node:test';
import { fileURLToPath } from 'node:url';
import { inspect } from 'node:util';
import { gzipSync } from 'node:zlib';

import { Header, type HeaderData } from 'tar';

import { Failure } from '../../src/events/failure.js';
import { Reaper } from '../../src/process/reaper.js';
import { Catalog } from '../../src/project/catalog.js';
import { readConfig } from '../../src/project/config.js';
import { type RegistryOptions, RegistrySource } from '../../src/project/registry/source.js';
import { THIS_PLATFORM } from '../../src/registry/builds.js';
import { SecretKey } from '../../src/registry/minisign.js';
import { describeFailure } from '../../src/report/failure-text.js';
import type { Running } from '../support/running.js';
import { Stage, type StartOptions } from '../support/stage.js';

export const TOY = fileURLToPath(new URL('toy.mjs', import.meta.url));
export const sha256 = (data: string | Buffer) => createHash('sha256').update(data).digest('hex');

type Route = string | Buffer | ((response: ServerResponse, request: IncomingMessage) => void);
type Cap = { urn: string; aliases: string[] };

const groups = new Map<string, { caps: Cap[] }[]>();
function capGroupsOf(name: string) {
  const env = { TOY_NAME: name };
  const ask = () => execFileSync(process.execPath, [TOY, 'manifest'], { env }).toString();
  if (!groups.has(name)) groups.set(name, JSON.parse(ask()).cap_groups);
  return structuredClone(groups.get(name)!);
}

/** A `.tar.gz` with just these headers, however wrong they are. */
export function archive(...members: (HeaderData & { body?: string | Buffer })[]) {
  const blocks = members.flatMap(({ body = '', ...fields }) => {
    const bytes = Buffer.from(body);
    const header = new Header({ type: 'File', mode: 0o644, size: bytes.length, ...fields });
    header.encode();
    return [header.block!, bytes, Buffer.alloc(-bytes.length & 511)];
  });
  return gzipSync(Buffer.concat([...blocks, Buffer.alloc(1024)]));
}

/** A registry and a fabric on loopback, as another publisher would write them, and a project that uses them. */
export class Shop {
  readonly routes = new Map<string, Route>();
  readonly requests: IncomingMessage[] = [];
  readonly fabric = { version: 1, caps: {}, media: {}, aliases: {} };
  // eslint-disable-next-line @typescript-eslint/no-explicit-any
  readonly cartridges: Record<string, any> = {};
  /** Replaces fields of the manifest. */
  head = {};
  base = '';

  private constructor(readonly stage: Stage) {}

  static async open(t: TestContext) {
    const shop = new Shop(new Stage(t));
    const server = createServer((request, response) => {
      shop.requests.push(request);
      const route = shop.routes.get(new URL(request.url!, shop.base).pathname);
      if (typeof route === 'function') route(response, request);
      else if (route === undefined) response.writeHead(404).end();
      else response.end(route);
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    t.after(() => server.close().closeAllConnections());
    shop.base = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
    shop.routes.set('/v2/manifest', (response) => response.end(shop.manifest()));
    shop.routes.set('/f/manifest/latest.json', (response) =>
      response.end(JSON.stringify(shop.fabric)),
    );
    shop.configure();
    shop.publish();
    return shop;
  }

  table(more = '', base = this.base) {
    return `[registry]\nurl = "${base}/v2/manifest"\nfabric = "${base}/f"\n${more}\n`;
  }

  configure(more = '', base = this.base) {
    this.stage.write({ 'capdag.toml': this.table(more, base) });
  }

  manifest() {
    const urls = { registryUrl: `${this.base}/v2/manifest`, fabricRegistryUrl: `${this.base}/f` };
    const channels = { nightly: { cartridges: {} }, release: { cartridges: this.cartridges } };
    return JSON.stringify({
      schemaVersion: '0.1',
      registryVersion: 2,
      ...urls,
      channels,
      ...this.head,
    });
  }

  /** A program that leaves a mark whenever it is started. */
  launcher(version = '1.0.0', name = 'toy') {
    const run = `TOY_NAME=${name} TOY_VERSION=${version} exec '${process.execPath}' '${TOY}' "$@"`;
    return `#!/bin/sh\n: > '${this.mark}'\n${run}\n`;
  }

  define(kind: 'caps' | 'media' | 'aliases', key: string, body: object, version = 1) {
    Object.assign(this.fabric[kind], { [key]: version });
    const path = `/f/${kind}/${sha256(key)}/${version}.json`;
    this.routes.set(path, JSON.stringify({ version, ...body }));
    return path;
  }

  /** Answers with the listing of its binary, for a test to spoil. */
  publish({
    name = 'toy',
    version = '1.0.0',
    body = undefined as Buffer | undefined,
    platform = THIS_PLATFORM,
  } = {}) {
    const bytes = body ?? Buffer.from(this.launcher(version, name));
    const file = `${name}-${version}${body ? '.tar.gz' : ''}`;
    this.routes.set(`/b/${file}`, bytes);
    const url = `${this.base}/b/${file}`;
    const binary = { name: file, url, sha256: sha256(bytes), size: bytes.length, signature: '' };
    const versions = {
      ...this.cartridges[name]?.versions,
      [version]: { builds: [{ platform, binary }] },
    };
    this.cartridges[name] = { cap_groups: capGroupsOf(name), latestVersion: version, versions };
    for (const cap of this.capsOf(name).slice(1)) {
      this.define('caps', cap.urn, cap);
      this.define('aliases', cap.aliases[0]!, { name: cap.aliases[0], target: cap.urn });
    }
    return binary;
  }

  capsOf(name = 'toy'): Cap[] {
    return this.cartridges[name].cap_groups[0].caps;
  }

  get mark() {
    return join(this.stage.root, 'ran');
  }

  get installRoot() {
    const slug = this.base.slice('http://'.length).replace(':', '-');
    return join(this.stage.env.CAPDAG_HOME!, 'cartridges', slug, 'v2/release');
  }

  get lock() {
    return JSON.parse(this.stage.read('capdag.lock'));
  }

  /** The paths asked for since the last call. */
  asked() {
    return this.requests.splice(0).map(({ url }) => new URL(url!, this.base).pathname);
  }

  shout(args: string[] = [], options?: StartOptions) {
    return this.stage.command(
      ['run', '[doc -> shout -> loud]', '--input', 'doc=hi', ...args],
      options,
    );
  }

  /** Asserts that it failed with these words, and that nothing was installed, pinned or run. */
  refused(run: Running, ...words: string[]) {
    run.failed(1, ...words);
    this.isUntouched();
  }

  /** The same of a run in this process, which is far quicker for a table of faults. */
  async refuses(...words: string[]) {
    const failure = await this.fails({}, ...words);
    this.isUntouched();
    return failure;
  }

  /** Has the project's registry in this process, where undici is loaded once for all tests. */
  async inProcess<T>(work: (source: RegistrySource) => Promise<T>, options: RegistryOptions = {}) {
    const reaper = new Reaper();
    const config = await readConfig(undefined, this.stage.dir);
    Object.assign(process.env, { CAPDAG_HOME: this.stage.env.CAPDAG_HOME, no_proxy: '*' });
    const source = RegistrySource.open(config, new Catalog([]), reaper, options)!;
    try {
      return await work(source);
    } finally {
      await source.close().finally(() => reaper.close());
    }
  }

  /** Verifies, installs and pins the cartridge of `shout`, as a run does before it starts. */
  async install(options: RegistryOptions = {}) {
    assert.ok(await this.inProcess((source) => source.forPeer('shout'), options));
  }

  /** Asserts that `shout` cannot be made ready to run, with these words. */
  async fails(options: RegistryOptions, ...words: string[]) {
    const failure = await this.install(options).catch((thrown) => thrown);
    assert.ok(failure instanceof Failure && failure.class !== 'internal', inspect(failure));
    const text = describeFailure(failure).join('\n');
    for (const word of words) assert.ok(text.includes(word), `no "${word}" in\n${text}`);
    return failure;
  }

  isUntouched() {
    const left = fs.existsSync(this.installRoot) ? fs.readdirSync(this.installRoot) : [];
    const traces = [this.mark, this.stage.path('capdag.lock')].filter((path) =>
      fs.existsSync(path),
    );
    assert.deepEqual([...left, ...traces], []);
  }
}

export const ROOTS = [1, 2, 3].map(() => new SecretKey());
export const RELEASE = new SecretKey();

export const keysLine = (keys: SecretKey[]) =>
  `keys = ${JSON.stringify(keys.map(({ publicKey }) => publicKey.toString()))}`;

export const minisig = (bytes: string | Buffer, key = RELEASE) =>
  key.signFile(createHash('blake2b512').update(bytes).digest(), 'a cartridge');

export function certificate(terms = {}, roots = ROOTS.slice(0, 2)) {
  const now = Math.floor(Date.now() / 1000);
  const text = JSON.stringify({
    format: 'machinefabric-release-key-cert/1',
    ...{ release_pubkey: RELEASE.publicKey.toString(), key_id: RELEASE.publicKey.id },
    ...{ environment: 'prod', issued_at: now - 3600, not_after: now + 3600, ...terms },
  });
  const signatures = roots.map((root) => ({
    root_key_id: '',
    signature: root.sign(Buffer.from(text)),
  }));
  return { certificate: text, root_signatures: signatures };
}

export function envelope(manifest: string, certificates = [certificate()], key = RELEASE) {
  const signed = { key_id: key.publicKey.id, signature: key.sign(Buffer.from(manifest)) };
  return JSON.stringify({
    format: 'machinefabric-manifest-sig/1',
    certificates,
    manifest_signature: signed,
  });
}
