import { join } from 'node:path';

import { type Failure, toFailure } from '../events/failure.js';
import { statIfExists } from '../io/paths.js';
import type { Reaper } from '../process/reaper.js';
import { readInstall } from '../registry/installs.js';
import { DEV_ROOT, installedIn } from '../registry/install-paths.js';
import { commandFor } from '../relay/child.js';
import { ManifestProbe } from './manifest-probe.js';
import { programProvider } from './program-provider.js';
import type { CartridgeProvider } from './provider.js';

const REINSTALL = 'install it again with `capdag dev install`, or remove its folder';

/** What `dev install` has installed. One that is broken harms only the machines that use it. */
export class DevCartridges {
  /** The failures of the cartridges that were left out. */
  readonly refused: Failure[] = [];

  constructor(private readonly reaper: Reaper) {}

  /** With `notLoaded`, one that would have to be started is listed there instead. */
  async providers(signal?: AbortSignal, notLoaded?: string[]): Promise<CartridgeProvider[]> {
    const loads = installedIn(DEV_ROOT).map((folder) =>
      this.load(folder, signal, notLoaded).catch((thrown) => {
        signal?.throwIfAborted();
        this.refused.push(toFailure(thrown));
        return [];
      }),
    );
    return (await Promise.all(loads)).flat();
  }

  private async load(
    folder: string,
    signal?: AbortSignal,
    notLoaded?: string[],
  ): Promise<CartridgeProvider | []> {
    const record = readInstall(folder);
    if (!record.manifest && notLoaded) {
      notLoaded.push(`the dev cartridge in ${folder}`);
      return [];
    }
    const entry = join(folder, record.entry);
    const probe = new ManifestProbe(`the dev cartridge in ${folder}`, this.reaper, signal);
    // Other hosts install to the same layout, but record no manifest.
    const manifest = record.manifest
      ? probe.parse(record.manifest)
      : await probe.manifestOf(commandFor(entry));
    return {
      ...programProvider(manifest, `dev ${manifest.version}`, entry, this.reaper),
      expect() {
        if (statIfExists(entry)?.isFile()) return;
        throw probe.refusal(`its program ${record.entry} is missing`, { hint: REINSTALL });
      },
    };
  }
}
