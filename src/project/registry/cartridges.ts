import { MediaUrn } from '../../caps/media-urn.js';
import { registryFailure } from '../../registry/documents.js';
import type { Installed } from '../../registry/installed.js';
import { newestFirst } from '../../registry/install-paths.js';
import { requestOf } from './look-up.js';
import type { RegistrySource } from './source.js';

/** `NAME` or `NAME@VERSION`. */
export function nameAndVersion(word: string): [string, string | undefined] {
  const [, name = word, version] = /^([^:@]+)@(.+)$/.exec(word) ?? [];
  return [name, version];
}

/** Installs and pins a cartridge, which `word` names, or one of its caps does. */
export async function installCartridge(
  source: RegistrySource,
  word: string,
  update: boolean,
): Promise<Installed> {
  const [written, stated] = nameAndVersion(word);
  const { pins, finder } = source;
  const name = await cartridgeFor(source, written);
  const pinned = pins.of(name)?.version;
  const moving = update || (stated !== undefined && pinned !== undefined && stated !== pinned);
  const present = finder.installedReleases().find((each) => each.name === name)?.version;
  const provider = await source.providerOf(name, stated ?? (update ? undefined : present), moving);
  const [current, latest] = [pinned ?? present, provider.release.version];
  const goesBack = update && stated === undefined && current && newestFirst(current, latest) < 0;
  if (goesBack && !source.registry.knownYank(name, current)) {
    const message = `${name} ${current} is ${pinned ? 'pinned' : 'installed'}, but the latest in the registry is the older ${latest}`;
    const hint = `the registry may be a mirror that lags; to go back all the same, run \`capdag cartridge install ${name}@${latest}\``;
    throw registryFailure('OlderVersion', message, hint);
  }
  pins.check(provider);
  const installed = await provider.install();
  await pins.record(provider, moving);
  return installed;
}

async function cartridgeFor(source: RegistrySource, word: string): Promise<string> {
  const { pins, finder, registry } = source;
  const installed = finder.installedReleases();
  if (pins.of(word) ?? installed.some(({ name }) => name === word)) return word;
  if ((await registry.listing()).latest.some(({ name }) => name === word)) return word;
  const request = requestOf(word);
  const found = request instanceof MediaUrn ? request : await finder.find(request, installed);
  // Asked for an unknown cartridge, the listing says so, and suggests a name.
  if (found === undefined || 'name' in found) return found?.name ?? word;
  const what = 'aliases' in found ? 'a cap that is served here already' : 'a type';
  throw registryFailure(
    'CartridgeNotFound',
    `\`${word}\` is ${what}`,
    'give the name of a cartridge',
  );
}
