/* These stand apart so that the command can use them before it has loaded the planner. */

/** Up to this much input, starting a process takes longer than doing the work in the host. */
export const SMALL_INPUT_BYTES = 1 << 18;
/** From this much input on, a second process repays the cost of starting it. */
export const LARGE_INPUT_BYTES = 1 << 24;
