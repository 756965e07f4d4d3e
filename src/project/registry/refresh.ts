import type { Emit } from '../../events/events.js';
import { Fabric } from '../../registry/fabric.js';
import { amendInstall } from '../../registry/installs.js';
import { MediaTypes } from '../../registry/media-types.js';
import { Registry } from '../../registry/registry.js';
import type { FabricSettings, RegistrySettings } from '../../registry/settings.js';
import { Transfers } from '../../registry/transfers.js';
import { Scope } from '../../async/scope.js';

/** Fetches anew all that is kept of a registry and its fabric. What cannot be fetched stays. */
export async function refresh(
  settings: FabricSettings | RegistrySettings,
  offline: boolean,
  onEvent: Emit,
): Promise<{ version: number; definitions: number }> {
  const scope = new Scope();
  const registry = 'url' in settings ? new Registry(settings, offline, scope, onEvent) : undefined;
  const transfers = registry?.transfers ?? new Transfers(settings.timeout, offline, scope, onEvent);
  try {
    const fabric = new Fabric(settings, transfers, 'renew');
    const definitions = await fabric.refreshCached();
    if (registry !== undefined) await refreshRegistry(registry);
    return { version: (await fabric.index()).json.version, definitions };
  } finally {
    await transfers.close();
  }
}

/** Refetches the registry's manifest, and the media definitions stored with its installs. */
async function refreshRegistry(registry: Registry): Promise<void> {
  await registry.listing();
  for (const { folder, manifest } of registry.allInstalled()) {
    const { json: media } = await MediaTypes.gather(manifest, registry.fabric);
    amendInstall(folder, { media });
  }
}
