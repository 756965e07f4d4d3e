import { MediaUrn } from '../caps/media-urn.js';
import { printable } from '../events/escape.js';
import { Failure } from '../events/failure.js';
import { didYouMean } from '../events/suggest.js';
import { BUILT_INS } from '../plan/builtins.js';
import type { CapRequest } from '../project/catalog.js';
import { FabricReader, requestOf } from '../project/registry/look-up.js';
import { fabricSettings } from '../project/registry/settings.js';
import type { CommandContext } from './commands/actions.js';
import type { CapFlags } from '../command-line/flags.js';
import { withHost } from './with-host.js';

/** `capdag resolve`: prints the local definition, or else the fabric's. */
export function resolve(context: CommandContext<CapFlags & { cache: boolean }>): Promise<void> {
  const { words, flags, stdout } = context;
  const requests = words.map(requestOf);
  return withHost(context, async ({ catalog, config }, onEvent) => {
    const local = (request: CapRequest | MediaUrn): unknown =>
      request instanceof MediaUrn
        ? undefined
        : (BUILT_INS.get(request.toString()) ?? catalog.serving(request))?.definition;
    const settings = requests.every(local) ? undefined : fabricSettings(config, flags.fabric);
    const caching = flags.cache ? 'use' : 'bypass';
    const fabric = settings && new FabricReader(settings, flags.offline === true, caching, onEvent);
    const definitions: unknown[] = [];
    try {
      for (const request of requests) {
        definitions.push(local(request) ?? (await fabric?.definitionOf(request)));
        if (definitions.at(-1) !== undefined) continue;
        const known = [...catalog.aliases(), ...((await fabric?.aliases()) ?? [])];
        const hint = didYouMean(request.toString(), known, '`capdag caps` lists the caps');
        const message = `nothing defines \`${request.toString()}\``;
        throw new Failure({ kind: 'UnknownCap', message, hint });
      }
    } finally {
      await fabric?.close();
    }
    stdout.write(printable(words.length === 1 ? definitions[0] : definitions));
  });
}
