/** Each worker is a process. */
export const MOST_WORKERS = 256;
