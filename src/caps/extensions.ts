/**
 * Our additions to the protocol, with their versions. Each is negotiated by itself, so a cartridge
 * may have any of them, and two releases that differ in one still share the rest.
 */
export const EXTENSIONS = {
  /** Many short items in one chunk, with no checksums. */
  packing: 1,
  /** One request for several caps in a row. */
  fusion: 1,
  /** One request for many calls. */
  batches: 1,
  /** A large argument is sent once, for many requests. */
  sharing: 1,
} as const;

export type Extension = keyof typeof EXTENSIONS;

/** The extensions that a HELLO's meta or a manifest announces in the same version as ours. */
export function extensionsIn(
  announcement: unknown,
  among: Iterable<Extension> = Object.keys(EXTENSIONS) as Extension[],
): Set<Extension> {
  const theirs = (announcement as { capdag_extensions?: Record<string, unknown> | null })
    .capdag_extensions;
  return new Set([...among].filter((name) => theirs?.[name] === EXTENSIONS[name]));
}

/** Whether the cartridge with this manifest says when a call starts, if a request asks it to. */
export function announcesStarts({ definition }: { readonly definition: unknown }): boolean {
  return (definition as { capdag_announces_starts?: unknown }).capdag_announces_starts === true;
}

/** Whether the cartridge with this manifest may take any time to start. */
export function startsSlowly({ definition }: { readonly definition: unknown }): boolean {
  return (definition as { capdag_starts_slowly?: unknown }).capdag_starts_slowly === true;
}
