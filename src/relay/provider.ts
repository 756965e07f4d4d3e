import type { CapUrn } from '../caps/cap-urn.js';
import type { Cap } from '../caps/cap.js';
import type { Manifest } from '../caps/manifest.js';
import type { Failure } from '../events/failure.js';
import type { CartridgeKind } from '../plan/execution.js';
import type { Step } from '../plan/machine.js';
import type { Clock } from '../async/clock.js';
import type { ByteWriter } from '../wire/link.js';
import type { NetworkPolicy } from '../wire/protocol-options.js';

export interface ExitInfo {
  /** "exited with status 1", for instance. */
  readonly how: string;
  readonly stderrTail: readonly string[];
  /** Set if the link to the cartridge's host was lost, and not the process. */
  readonly failure?: Failure | undefined;
}

export interface TransportEvents {
  data(bytes: Buffer): void;
  drain(): void;
  /** No more bytes will come. */
  end(): void;
  stderr(line: string): void;
}

/** The link to one running cartridge: a child process, or anything else that carries frames. */
export interface Transport extends ByteWriter {
  /** Closes the cartridge's input, which asks it to exit. */
  end(): void;
  kill(): void;
  /** Pauses or resumes reading what the cartridge writes. */
  hold?(isHeld: boolean): void;
  readonly gone: Promise<ExitInfo>;
}

/** A cartridge that can be started. */
export interface Provider {
  readonly manifest: Manifest;
  /** Where it comes from, in words: "bundled", or a path. */
  readonly origin: string;
  /** The clock for its timeouts, if they must pause while its host is unreachable. */
  readonly clock?: Clock;
  /** Set once its host has gone for good. */
  readonly lost?: Failure | undefined;
  /** Set if its host has a network policy of its own. */
  readonly network?: NetworkPolicy | undefined;
  /** Set for the cartridges that are part of the build, and for those on other hosts. */
  readonly kind?: CartridgeKind;
  /** It sees the host's files, and may be given an input by its path. */
  readonly readsFiles?: boolean;
  launch(events: TransportEvents): Promise<Transport>;
}

/** Finds the cartridge that serves a cap. */
export interface Resolver {
  providerOf(cap: Cap): Provider;
  /** For a step that is placed on other hosts: who serves it on each. */
  placesOf?(step: Step): readonly Provider[] | undefined;
  /** For a peer call: the best of all registered caps, whether or not it is in the machine. */
  resolve(request: CapUrn, caller: Provider): Promise<Cap | undefined>;
}
