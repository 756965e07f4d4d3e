import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';

import { type MediaDefinition, parseMediaDefinition } from '../caps/media.js';
import { usage } from '../events/failure.js';
import { homeFolder } from '../io/home.js';
import { below, realPath } from '../io/paths.js';
import { Reaper } from '../process/reaper.js';
import { nameAndVersion } from '../project/registry/cartridges.js';
import { pack } from '../project/registry/pack.js';
import { RegistryAddress, isPermitted, PERMITTED } from '../registry/address.js';
import { readJson } from '../registry/documents.js';
import type { PublicKey } from '../registry/minisign.js';
import { Keyring, keysInside } from '../registry/publish/keyring.js';
import { bytesAt, FABRIC, MANIFEST } from '../registry/publish/layout.js';
import { type Package, publish as addTo } from '../registry/publish/publish.js';
import { yank as yankFrom } from '../registry/publish/yank.js';
import type { ReleaseChannel } from '../registry/settings.js';
import type { CommandContext } from './commands/actions.js';

interface SigningFlags {
  readonly keys?: string;
  readonly channel: ReleaseChannel;
}

interface YankFlags extends SigningFlags {
  readonly reason?: string;
  readonly undo?: true;
}

interface PublishFlags extends SigningFlags {
  readonly platform?: string;
  readonly media?: readonly string[];
  readonly url?: string;
}

const PLATFORM = /^(any|(darwin|linux|windows)-(arm64|x86_64))$/;

const keyringAt = (folder = join(homeFolder(), 'keys')): Keyring => new Keyring(folder);

const keysLine = (roots: readonly PublicKey[]): string =>
  `keys = [\n${roots.map((root) => `  "${root.toString()}",\n`).join('')}]\n`;

/** `capdag registry keygen`. Stdout gets the roots, as `[registry]` takes them. */
export function keygen(context: CommandContext<{ days: number; renew?: true }>): void {
  const { words, flags, stdout, printer } = context;
  const keyring = keyringAt(words[0]);
  const until = flags.renew ? keyring.certify(flags.days) : keyring.create(flags.days);
  printer.print(
    `The release key in ${keyring.folder} is certified until ${until.toISOString().slice(0, 10)}.`,
    flags.renew
      ? 'Publish again, with or without a cartridge, for the registry to carry the new certificate.'
      : 'Publishing needs none of the root-N.key files: keep those apart, in safe places.',
  );
  stdout.write(keysLine(keyring.roots));
}

/** `capdag registry publish`. Stdout gets the table that makes a project use the registry. */
export async function publish(context: CommandContext<PublishFlags>): Promise<void> {
  const { words, flags, stdout, printer } = context;
  const [folder = '', ...sources] = words;
  const keyring = keyringAt(flags.keys);
  requireApart(folder, keyring.folder, sources);
  if (flags.platform !== undefined && !PLATFORM.test(flags.platform)) {
    throw usage('--platform is `any`, or darwin, linux or windows with -arm64 or -x86_64');
  }
  const [signer, base] = [keyring.signer(), baseOf(flags.url)];
  const media = (flags.media ?? []).flatMap(mediaIn);

  const reaper = new Reaper();
  const scratch = mkdtempSync(join(tmpdir(), 'capdag-publish-'));
  reaper.removeIfKilled(scratch);
  try {
    const packages: Package[] = [];
    for (const source of sources) {
      const packed = await pack(source, scratch, reaper);
      packages.push({ ...packed, platform: flags.platform ?? packed.platform });
    }
    const publication = { packages, media, base, channel: flags.channel };
    const { added, url = pathToFileURL(resolve(folder)).href } = await addTo(
      folder,
      publication,
      signer,
      reaper,
    );
    for (const each of packages) {
      const subject = `${each.manifest.name} ${each.manifest.version} for ${each.platform}`;
      printer.print(
        added.includes(each) ? `Published ${subject}.` : `${subject} is published already.`,
      );
    }
    printer.print(
      `Signed ${join(folder, MANIFEST)}. A project uses it with this in its capdag.toml:`,
    );
    const channel = flags.channel === 'release' ? '' : `channel = "${flags.channel}"\n`;
    stdout.write(`[registry]\nurl = "${url}/${MANIFEST}"\nfabric = "${url}/${FABRIC}"\n${channel}`);
    stdout.write(keysLine(signer.roots));
  } finally {
    rmSync(scratch, { recursive: true, force: true });
    reaper.close();
  }
}

/** `capdag registry yank`. */
export async function yank({ words, flags, printer }: CommandContext<YankFlags>): Promise<void> {
  const [folder = '', word = ''] = words;
  const [name, version] = nameAndVersion(word);
  if (version === undefined) throw usage(`${word} names no version`, `write ${name}@VERSION`);
  const { channel, reason, undo } = flags;
  const signer = keyringAt(flags.keys).signer();
  const reaper = new Reaper();
  try {
    const yanked = undo ? undefined : { reason };
    const latest = await yankFrom(folder, { channel, name, version, yanked }, signer, reaper);
    printer.print(
      undo ? `${name} ${version} is offered again.` : `Yanked ${name} ${version}.`,
      latest ? `New installs get ${latest}.` : 'No version of it is left for new installs.',
    );
  } finally {
    reaper.close();
  }
}

function requireApart(registry: string, keys: string, sources: readonly string[]): void {
  const holds = (outer: string, inner: string): boolean =>
    below(realPath(outer), `${realPath(inner)}/`) !== undefined;
  if (holds(registry, keys)) throw keysInside(keys, `the registry ${registry}`);
  for (const source of sources) {
    if (holds(source, keys)) throw keysInside(keys, `the cartridge ${source}`);
    if (!holds(source, registry)) continue;
    const hint = 'the registry comes first, and has a folder of its own';
    throw usage(`the registry ${registry} lies inside the cartridge ${source}`, hint);
  }
}

function baseOf(url: string | undefined): string | undefined {
  if (url === undefined) return undefined;
  const address = RegistryAddress.parse(url);
  if (address && isPermitted(address.url)) return address.name;
  throw usage(`--url must be a URL: ${PERMITTED}`);
}

function mediaIn(path: string): MediaDefinition[] {
  const bytes = bytesAt(path);
  if (bytes === undefined) throw usage(`there is no file ${path}`);
  return readJson(path, bytes, (json) => [json].flat().map(parseMediaDefinition));
}
