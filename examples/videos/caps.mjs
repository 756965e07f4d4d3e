export const describe = {
  in: { type: 'bytes', as: 'item', streaming: true },
  out: 'json',
  async run(pieces, _, call) {
    let bytes = 0;
    for await (const piece of pieces) bytes += piece.bytes().length;
    return { source: call.source.path, bytes };
  },
};
