export const RUNTIMES = ['async', 'sync', 'threads', 'processes'] as const;

export type Runtime = (typeof RUNTIMES)[number];
