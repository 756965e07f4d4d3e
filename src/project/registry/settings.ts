import { dirname, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';

import { withoutCredentials } from '../../events/credentials.js';
import { Failure, usage } from '../../events/failure.js';
import { hasHomeConfig, homeConfigPath } from '../../io/home.js';
import { RegistryAddress, isPermitted, PERMITTED } from '../../registry/address.js';
import { PublicKey } from '../../registry/minisign.js';
import type { FabricSettings, RegistrySettings } from '../../registry/settings.js';
import { DEV_ROOT } from '../../registry/install-paths.js';
import { CONFIG_KEYS, REGISTRY_KEYS } from '../config-keys.js';
import type { Config } from '../config.js';
import { readToml } from '../toml-file.js';
import type { TomlTable } from '../toml-table.js';

const FABRIC_VARIABLE = 'CDG_FABRIC_REGISTRY_URL';
const TIMEOUT_SECONDS = 10;

/** What one `[registry]` table states. */
type TableSettings = Partial<RegistrySettings> & { readonly table: TomlTable };

/** The project's registry, or else the home's. `fabricFlag` is what `--fabric` says. */
export function registrySettings(
  config: Config | undefined,
  fabricFlag: string | undefined,
): RegistrySettings | undefined {
  const own = config?.registry && settingsIn(config.registry, config.path);
  const home = homeSettings();
  // The home config supplies missing values for the same registry, so that credentials and keys can
  // stay out of a project.
  const isSame = own?.url === undefined || own.url.name === home?.url?.name;
  const layers = [own, isSame ? home : undefined].filter((layer) => layer !== undefined);
  const [first] = layers;
  if (first === undefined) return undefined;
  const pick = <K extends keyof RegistrySettings>(key: K): RegistrySettings[K] | undefined =>
    layers.map((layer): Partial<RegistrySettings>[K] => layer[key]).find((value) => value);
  const address = (key: 'url' | 'fabric', example: string): RegistryAddress => {
    const chosen = pick(key) ?? first.table.refuse(key, 'is missing', `add ${key} = "${example}"`);
    // Of two spellings of one address, the one with credentials is of more use.
    const alike = layers.flatMap((layer) => (layer[key]?.name === chosen.name ? layer[key] : []));
    return alike.find(({ authorization, url }) => authorization ?? url.search) ?? chosen;
  };
  return {
    url: address('url', 'https://HOST/v2/manifest'),
    fabric: fabricOverride(fabricFlag) ?? address('fabric', 'https://HOST/fabric'),
    fabricVersion: pick('fabricVersion'),
    channel: pick('channel') ?? 'release',
    roots: pick('roots') ?? [],
    timeout: pick('timeout') ?? TIMEOUT_SECONDS,
  };
}

/** For the commands that need only a fabric, which the flag or the variable alone can name. */
export function fabricSettings(
  config: Config | undefined,
  fabricFlag: string | undefined,
): FabricSettings | undefined {
  const fabric = fabricOverride(fabricFlag);
  const alone = fabric && { fabric, fabricVersion: undefined, timeout: TIMEOUT_SECONDS };
  return registrySettings(config, fabricFlag) ?? alone;
}

export function noRegistry(): Failure {
  const hint = `add a [registry] table to capdag.toml, or to ${homeConfigPath()}`;
  return new Failure({ kind: 'InvalidConfig', message: 'no registry is set', hint });
}

function homeSettings(): TableSettings | undefined {
  const path = homeConfigPath();
  const root = hasHomeConfig() ? readToml(path, withoutCredentials) : undefined;
  const { registry } = root?.read({ registry: CONFIG_KEYS.registry }) ?? {};
  return registry && root?.value('registry') ? settingsIn(registry, path) : undefined;
}

function settingsIn(table: TomlTable, path: string): TableSettings {
  const values = table.read(REGISTRY_KEYS);
  const addressAt = (key: 'url' | 'fabric'): RegistryAddress | undefined => {
    const text = values[key];
    if (text === undefined) return undefined;
    return addressOf(text, dirname(path)) ?? table.refuse(key, `must be a URL: ${PERMITTED}`);
  };
  const url = addressAt('url');
  if (url && (url.slug === DEV_ROOT.slug || url.slug.startsWith('.'))) {
    table.refuse('url', `cannot have \`${url.slug}\` as its host`, 'write its name in full');
  }
  const keyHint = 'a key is 56 characters that start with RW: the last line of a .pub file';
  const roots = values.keys?.map((text, at) => {
    const problem = `has something that is not a public key, in place ${at + 1}`;
    return PublicKey.parse(text.trim()) ?? table.refuse('keys', problem, keyHint);
  });
  const { channel, timeout, fabric_version: fabricVersion } = values;
  const fabric = addressAt('fabric');
  return { table, url, fabric, fabricVersion, channel, roots, timeout };
}

function fabricOverride(flag: string | undefined): RegistryAddress | undefined {
  const text = flag ?? (process.env[FABRIC_VARIABLE] || undefined);
  if (text === undefined) return undefined;
  const address = addressOf(text, '.');
  if (address !== undefined) return address;
  const message = `${flag === undefined ? FABRIC_VARIABLE : '--fabric'} must be a URL: ${PERMITTED}`;
  throw flag === undefined ? new Failure({ kind: 'InvalidConfig', message }) : usage(message);
}

/** A `file:` URL may be relative to `folder`. */
function addressOf(text: string, folder: string): RegistryAddress | undefined {
  const base = /^\s*file:/i.test(text) ? pathToFileURL(`${resolve(folder)}/`) : undefined;
  const address = RegistryAddress.parse(text, base);
  return address && isPermitted(address.url) ? address : undefined;
}
