import { MediaUrn } from '../../caps/media-urn.js';
import type { Emit } from '../../events/events.js';
import { parsingUrn } from '../../events/failure.js';
import { type Caching, Fabric, parseUrn } from '../../registry/fabric.js';
import type { FabricSettings } from '../../registry/settings.js';
import { Transfers } from '../../registry/transfers.js';
import { Scope } from '../../async/scope.js';
import type { CapRequest } from '../catalog.js';

/** A name or a URN, as it is typed. */
export function requestOf(word: string): CapRequest | MediaUrn {
  return word.includes(':') ? parsingUrn(() => parseUrn(word)) : word;
}

/** Reads definitions from a fabric, for people to look at. */
export class FabricReader {
  private readonly transfers: Transfers;
  private readonly fabric: Fabric;

  constructor(settings: FabricSettings, offline: boolean, caching: Caching, onEvent: Emit) {
    this.transfers = new Transfers(settings.timeout, offline, new Scope(), onEvent);
    this.fabric = new Fabric(settings, this.transfers, caching);
  }

  /** The JSON of a cap or a media type. */
  async definitionOf(request: CapRequest | MediaUrn): Promise<unknown> {
    const { fabric } = this;
    const urn = typeof request === 'string' ? await fabric.alias(request) : request;
    if (urn instanceof MediaUrn) return (await fabric.media([urn]))[0]?.definition;
    return urn && (await fabric.cap(urn))?.definition;
  }

  async aliases(): Promise<string[]> {
    return (await this.fabric.index()).keys('aliases');
  }

  close(): Promise<void> {
    return this.transfers.close();
  }
}
