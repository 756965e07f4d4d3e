export const RUNTIMES = ['async', 'sync', 'threads', 'processes'] as const;

export type Runtime = (typeof RUNTIMES)[number];

export function hasWorkers(runtime: Runtime | undefined): runtime is 'threads' | 'processes' {
  return runtime === 'threads' || runtime === 'processes';
}
