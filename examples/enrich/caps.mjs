export const extend = {
  in: 'json',
  out: 'json',
  args: { customer: { type: 'json', required: true } },
  run: (order, { customer }) => ({ ...order, ...customer }),
};

export const rejected = {
  in: 'json',
  out: 'json',
  run: ({ input, code }) => ({ ...input, error: code }),
};
