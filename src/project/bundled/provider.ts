import { readFileSync } from 'node:fs';

import type { Cap } from '../../caps/cap.js';
import { type Manifest, parseManifest } from '../../caps/manifest.js';
import { MAY_SEE_NAMES } from '../../execute/resume/code.js';
import type { Command } from '../../process/group.js';
import type { Reaper } from '../../process/reaper.js';
import { launchChild } from '../../relay/child.js';
import type { Transport, TransportEvents } from '../../relay/provider.js';
import { builtFile, ownCommand, type OwnPrograms } from '../own-programs.js';
import type { Code, CartridgeProvider } from '../provider.js';

/** An entry of `bundled.json`, which lets a run start only the cartridges that it uses. */
interface BundledCartridge {
  readonly name: string;
  readonly aliases: readonly string[];
  readonly definition: unknown;
}

export function bundledCartridges(): BundledCartridge[] {
  return JSON.parse(readFileSync(builtFile('bundled.json'), 'utf8')) as BundledCartridge[];
}

/** A cartridge that is part of the build. */
export class BundledProvider implements CartridgeProvider {
  readonly origin = 'bundled';
  readonly aliases: readonly string[];
  readonly kind = 'bundled';
  /** Set before its launch, from the execution plan. */
  staysInHost = false;
  private readonly file: string;
  private readonly command: Command;
  private parsed: Manifest | undefined;

  constructor(
    private readonly cartridge: BundledCartridge,
    own: OwnPrograms,
    private readonly reaper: Reaper,
  ) {
    this.aliases = cartridge.aliases;
    this.file = `cartridge-${cartridge.name}.cjs`;
    this.command = ownCommand(own, this.file);
  }

  get manifest(): Manifest {
    return (this.parsed ??= parseManifest(this.cartridge.definition));
  }

  warmUp(): boolean {
    this.command.prewarmed?.become(this.command.args);
    return true;
  }

  async launch(events: TransportEvents): Promise<Transport> {
    if (this.staysInHost) {
      return (await import('./in-host.js')).launchInHost(this.cartridge.name, this.reaper, events);
    }
    // Extra certificates double the time that Node takes to start, and only `fetch` uses them.
    const fetches = this.aliases.includes('fetch');
    const env = fetches ? process.env : { ...process.env, NODE_EXTRA_CA_CERTS: undefined };
    return launchChild({ ...this.command, env }, this.reaper, events);
  }

  /** The loader names its bundle by the hash of its contents. */
  async codeOf(
    { aliases }: Cap,
    { url = '', headers = '' }: Readonly<Record<string, string>>,
  ): Promise<Code> {
    // `csv-rows` recognises a .tsv file by its name.
    const text = aliases.includes('csv-rows') ? MAY_SEE_NAMES : '';
    // An argument is given only for code whose text has its placeholder.
    const variables =
      url + headers && (await import('./fetch-steps.js')).variablesIn(url + headers);
    const address = aliases.includes('fetch') ? `{url}{headers}${variables}` : '';
    return { files: [builtFile(this.file)], text: text + address };
  }
}
