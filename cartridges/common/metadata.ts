import type { ConsumerCap, RunCap } from 'capdag/sdk';

type Caps = Record<string, RunCap | ConsumerCap>;

/** The cap has no side effects, and its output ends when its input does. */
export const PURE = { pure: 'true' };
/** The cap makes a result in about the time that `--resume` takes to read one back. */
export const QUICK = { ...PURE, quick: 'true' };
/**
 * The cap may also run on the host's thread, where nothing could interrupt it. So it must take no
 * pattern, do no quadratic work, and have no timer or stream that could outlive its call.
 */
export const IN_HOST = { ...QUICK, in_host: 'true' };
/** The cap may give any amount of output, however small its input. */
export const EXPANDS = { output_size: 'any' };
/** The cap came after the first release, so a pinned or installed cap keeps the same name. */
export const YIELDS = { yields_name: 'true' };

/** These arguments came after the first release, so `--arg` with no step prefers another that has one. */
export function yielding<Cap extends Caps[string]>(args: string, cap: Cap): Cap {
  return { ...cap, metadata: { ...cap.metadata, yields_args: args } };
}

/** The result tells about the input and is not the input in another form, so `--to` skips the cap. */
export const MEASURES = { converts: 'false' };

/**
 * Says which item of its input each result comes from, so that one can be followed through the cap.
 * `picked` items are unchanged, and equal ones keep their order.
 */
export function givingItems<Cap extends Caps[string]>(
  items: 'picked' | 'one for one',
  cap: Cap,
): Cap {
  return { ...cap, metadata: { ...cap.metadata, items } };
}

/** For `--to`: the formats that a cap is meant for, where its type allows more. */
export function reading<Cap extends Caps[string]>(formats: string, cap: Cap): Cap {
  return { ...cap, metadata: { ...cap.metadata, reads: formats } };
}

/** The cap reads `call.wasStopped`. */
export const HEARS_STOP = { hears_stop: 'true' };

/** The cap never keeps its thread, calls `call.started`, and ends a call at `call.timeout`. */
export const OWN_TIMING = { timing: 'own' };

/** No bundled cap reads `call.source`. Unless told so, the SDK assumes that one which passes `call` on may. */
export function withMetadata(metadata: Record<string, string>, caps: Caps): Caps {
  return Object.fromEntries(
    Object.entries(caps).map(([name, cap]) => [
      name,
      { ...cap, source: false, metadata: { ...cap.metadata, ...metadata } },
    ]),
  );
}
