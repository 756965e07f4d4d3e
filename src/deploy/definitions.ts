import { isDeepStrictEqual } from 'node:util';

import { type Cap, unlessYielding } from '../caps/cap.js';
import type { MediaUrn } from '../caps/media-urn.js';
import { Failure } from '../events/failure.js';
import type { LoadedMachine } from '../plan/load.js';
import type { Definitions } from '../plan/resolve.js';
import type { Catalog } from '../project/catalog.js';
import type { Group } from './groups.js';
import { stepsOf, wiredSteps } from './steps.js';

/**
 * A cap's definition comes from a group that will run it, else from the driver, else from any
 * group. Where they agree, the driver's is used. `absence` is thrown for a cap that nobody has,
 * since an unreachable group may have it.
 */
export function definitionsAmong(
  remote: readonly { readonly group: Group; readonly catalog: Catalog }[],
  own: Definitions,
  loaded: LoadedMachine,
  absence: Failure | undefined,
): Definitions {
  const wired = wiredSteps(loaded);
  const all = remote.map(({ group, catalog }) => {
    const names = new Set(stepsOf(group, wired).map(({ cap }) => cap));
    return { catalog, names };
  });

  function choose<T extends Cap | MediaUrn | undefined>(
    name: string,
    mine: T,
    find: (catalog: Catalog) => Cap | undefined,
  ): T | Cap {
    const asked = [...all.filter(({ names }) => names.has(name)), ...(mine ? [] : all)];
    const theirs = asked.map(({ catalog }) => find(catalog)).find((cap) => cap !== undefined);
    if (!theirs && !mine && absence) throw absence;
    const keepsMine =
      theirs &&
      mine &&
      'definition' in mine &&
      (!unlessYielding(theirs) || hasSameDefinition(mine, theirs));
    return !theirs || keepsMine ? mine : theirs;
  }

  return {
    byAlias: (name) => choose(name, own.byAlias(name), (catalog) => catalog.byAlias(name)),
    inMachine(machine, name) {
      const cap = own.inMachine?.(machine, name);
      if (cap === undefined || cap === own.byAlias(name)) return undefined;
      const message = `\`${name}\` means another cap in ${machine.source.name} than outside it, and a group knows a cap by its name alone`;
      throw new Failure({ kind: 'InvalidConfig', message, hint: 'rename one of the two' });
    },
    byUrn: (urn) => choose(urn.toString(), own.byUrn(urn), (catalog) => catalog.byUrn(urn)),
    media: (urn) => own.media(urn),
    fileType: (extension, known) => own.fileType?.(extension, known),
    aliases: () =>
      [own, ...all.map(({ catalog }) => catalog)].flatMap((each) => [...each.aliases()]),
  };
}

export function hasSameDefinition(one: Cap | undefined, other: Cap): boolean {
  return isDeepStrictEqual(one?.definition, other.definition);
}
