/** Each worker is a process. */
export const MAX_WORKERS = 256;
