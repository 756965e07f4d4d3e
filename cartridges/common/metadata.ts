import type { ConsumerCap, RunCap } from 'capdag/sdk';

type Caps = Record<string, RunCap | ConsumerCap>;

/** It has no effect but its result, and an input that ends gives an output that does. */
export const PURE = { pure: 'true' };
/**
 * It may also run on the host's thread, where nothing could stop one that ran away. So it takes no
 * pattern, does no work of rows times columns, and has no timer or stream that could outlive its call.
 */
export const IN_HOST = { ...PURE, in_host: 'true' };
/** It may give any amount, however little it gets. */
export const EXPANDS = { output_size: 'any' };

export function withMetadata(metadata: Record<string, string>, caps: Caps): Caps {
  return Object.fromEntries(
    Object.entries(caps).map(([name, cap]) => [
      name,
      { ...cap, metadata: { ...cap.metadata, ...metadata } },
    ]),
  );
}
