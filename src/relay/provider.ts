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
  /** Given if it is the way to the cartridge that has gone. */
  readonly failure?: Failure | undefined;
}

export interface TransportEvents {
  data(bytes: Buffer): void;
  drain(): void;
  /** No more bytes will come. */
  end(): void;
  stderr(line: string): void;
}

/** The way to one running cartridge: a child process, or anything else that carries frames. */
export interface Transport extends ByteWriter {
  /** Closes its input, which asks it to exit. */
  end(): void;
  kill(): void;
  /** While it is held, what the cartridge writes is left unread. */
  hold?(isHeld: boolean): void;
  readonly gone: Promise<ExitInfo>;
}

/** A cartridge that can be started. */
export interface Provider {
  readonly manifest: Manifest;
  /** Where it comes from, in words: "bundled", or a path. */
  readonly origin: string;
  /** What its silences are timed by, if that must stand while it cannot be reached. */
  readonly clock?: Clock;
  /** Set once its host has gone for good. */
  readonly lost?: Failure | undefined;
  /** Given if its host has a policy of its own. */
  readonly network?: NetworkPolicy | undefined;
  /** Given for the cartridges that are part of the build, and for those on other hosts. */
  readonly kind?: CartridgeKind;
  launch(events: TransportEvents): Promise<Transport>;
}

/** Who serves what. */
export interface Resolver {
  providerOf(cap: Cap): Provider;
  /** For a step that is placed on other hosts: who serves it on each. */
  placesOf?(step: Step): readonly Provider[] | undefined;
  /** For a peer call: the best of all registered caps, whether or not it is in the machine. */
  resolve(request: CapUrn, caller: Provider): Promise<Cap | undefined>;
}
