import { type Cap, unlessYielding } from '../../caps/cap.js';
import { toFailure } from '../../events/failure.js';
import type { KnownCap } from '../../plan/route/conversions.js';
import type { Host } from '../../project/host.js';
import { platformAmong } from '../../registry/builds.js';

/** Each cap that a run could use, once, under a name that the run resolves to it. */
export async function knownCaps(
  host: Host,
  { frozen, offline }: { readonly frozen?: boolean; readonly offline?: boolean },
  note: (message: string) => void,
): Promise<KnownCap[]> {
  const named = new Map<string, KnownCap>();
  for (const name of host.catalog.aliases())
    named.set(name, { name, cap: host.catalog.byAlias(name)!, isInstalled: true });
  const source = await host.registry();
  const isAllowed = ({ name }: { name: string }): boolean => !frozen || !!source?.pins.of(name);
  const installed = source?.finder.installedReleases().filter(isAllowed) ?? [];
  for (const cap of installed.flatMap(({ manifest }) => manifest.caps)) {
    for (const name of cap.aliases)
      if (!unlessYielding(named.get(name)?.cap)) named.set(name, { name, cap, isInstalled: true });
  }
  const listing = offline
    ? undefined
    : await source?.registry.listing().catch((thrown) => {
        note(`the registry's caps are left out: ${toFailure(thrown).message}`);
      });
  const offered = (listing?.latest ?? []).filter(
    (each) =>
      isAllowed(each) &&
      platformAmong(each.builds) &&
      !installed.some(({ name }) => name === each.name),
  );
  for (const cap of offered.flatMap(({ manifest }) => manifest.caps)) {
    for (const name of cap.aliases)
      if (!named.has(name)) named.set(name, { name, cap, isInstalled: false });
  }
  const once = new Map<Cap, KnownCap>();
  for (const known of named.values()) if (!once.has(known.cap)) once.set(known.cap, known);
  return [...once.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
}
