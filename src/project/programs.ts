import { readFileSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

import { type Manifest, parseManifest } from '../caps/manifest.js';
import { Failure, toFailure, usage } from '../events/failure.js';
import { type Command, describeEnding, ProcessGroup } from '../process/group.js';
import type { Reaper } from '../process/reaper.js';
import { commandFor, launchChild } from '../relay/child.js';
import type { Provider } from '../relay/provider.js';

const MANIFEST_BYTES = 1 << 24;
const MANIFEST_SECONDS = 15;

/** A file of the build. All the bundles lie side by side. */
export function builtFile(name: string): string {
  return fileURLToPath(new URL(name, import.meta.url));
}

export function programProvider(
  manifest: Manifest,
  origin: string,
  command: Command,
  reaper: Reaper,
): Provider {
  return { manifest, origin, launch: (events) => launchChild(command, reaper, events) };
}

export function bundledProviders(reaper: Reaper): Provider[] {
  const manifests = JSON.parse(readFileSync(builtFile('bundled.json'), 'utf8')) as unknown[];
  return manifests.map(parseManifest).map((manifest) => {
    const command = commandFor(builtFile(`cartridge-${manifest.name}.js`));
    return programProvider(manifest, 'bundled', command, reaper);
  });
}

/** Any cartridge program, as `--dev-bin` names it. */
export async function localProvider(
  path: string,
  reaper: Reaper,
  signal?: AbortSignal,
): Promise<Provider> {
  if (!statSync(path, { throwIfNoEntry: false })?.isFile()) {
    throw usage(`the cartridge ${path} is not a file`, 'give the path of its program');
  }
  const command = commandFor(resolve(path));
  return programProvider(await askManifest(command, path, reaper, signal), path, command, reaper);
}

/** Runs `PROGRAM manifest`. */
export async function askManifest(
  command: Command,
  name: string,
  reaper: Reaper,
  signal?: AbortSignal,
): Promise<Manifest> {
  const refusal = (problem: string, facts: Partial<Failure> = {}): Failure => {
    const message = `cannot use ${name}: ${problem}`;
    return new Failure({ kind: 'CartridgeUnavailable', class: 'environment', ...facts, message });
  };
  const args = [...command.args, 'manifest'];
  const group = await ProcessGroup.start({ ...command, args }, reaper).catch((thrown) => {
    const { code, message } = toFailure(thrown);
    throw refusal(message, {
      hint: code === 'EACCES' ? 'make it executable: chmod +x' : undefined,
    });
  });
  let problem: string | undefined;
  const give = (up: string): void => {
    problem ??= up;
    group.signal('SIGKILL');
  };
  const parts: Buffer[] = [];
  let size = 0;
  group.child.stdout.on('data', (bytes: Buffer) => {
    if ((size += bytes.length) <= MANIFEST_BYTES) parts.push(bytes);
    else give('its manifest is larger than 16 MiB');
  });
  group.child.stdin.end();
  const late = (): void => give(`it printed no manifest within ${MANIFEST_SECONDS} s`);
  const timer = setTimeout(late, MANIFEST_SECONDS * 1000);
  signal?.addEventListener('abort', late);
  if (signal?.aborted) late();
  const ending = await group.closed;
  clearTimeout(timer);
  signal?.removeEventListener('abort', late);
  signal?.throwIfAborted();
  if (problem !== undefined || ending.how !== 'exited' || ending.status !== 0) {
    const context = group.stderrTail();
    throw refusal(problem ?? `asked for its manifest, it ${describeEnding(ending)}`, { context });
  }
  try {
    return parseManifest(JSON.parse(new TextDecoder().decode(Buffer.concat(parts))));
  } catch (thrown) {
    const { message } = thrown as Error;
    const hint = 'given the argument `manifest`, a cartridge prints its manifest and nothing else';
    if (thrown instanceof SyntaxError)
      throw refusal(`its manifest is not JSON: ${message}`, { hint });
    throw refusal(message, { kind: 'InvalidManifest' });
  }
}
