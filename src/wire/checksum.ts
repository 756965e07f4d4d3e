/*
 * 64-bit FNV-1a. JavaScript has no fast 64-bit multiply, so the loop is WebAssembly, assembled
 * here from its instructions: hash(state, length) folds in the first `length` bytes of memory.
 */

const [I32, I64, FUNCTION, NO_RESULT] = [0x7f, 0x7e, 0x60, 0x40];
const [STATE, LENGTH, AT] = [0, 1, 2];
const [END, GE_U, ADD, XOR, MULTIPLY] = [0x0b, 0x4f, 0x6a, 0x85, 0x7e];
const [BLOCK, LOOP, LOAD_BYTE] = [
  [0x02, NO_RESULT],
  [0x03, NO_RESULT],
  [0x31, 0, 0],
];
const ONE = [0x41, 1];
/** i64.const 0x100000001b3, in LEB128. */
const PRIME = [0x42, 0xb3, 0x83, 0x80, 0x80, 0x80, 0x20];
const OFFSET_BASIS = 0xcbf29ce484222325n;

const get = (local: number): number[] => [0x20, local];
const set = (local: number): number[] => [0x21, local];
const branch = (depth: number): number[] => [0x0c, depth];
const branchIf = (depth: number): number[] => [0x0d, depth];
const sized = (bytes: number[]): number[] => [bytes.length, ...bytes];
const named = (name: string): number[] => sized([...Buffer.from(name)]);

// prettier-ignore
const BODY = [
  [1, 1, I32],
  BLOCK, LOOP,
    get(AT), get(LENGTH), GE_U, branchIf(1),
    get(STATE), get(AT), LOAD_BYTE, XOR, PRIME, MULTIPLY, set(STATE),
    get(AT), ONE, ADD, set(AT),
    branch(0),
  END, END,
  get(STATE), END,
].flat();

// prettier-ignore
const MODULE = [
  [0, 0x61, 0x73, 0x6d, 1, 0, 0, 0],
  1, sized([1, FUNCTION, 2, I64, I32, 1, I64]),
  3, sized([1, 0]),
  5, sized([1, 0, 1]),
  7, sized([2, ...named('hash'), 0, 0, ...named('memory'), 2, 0]),
  10, sized([1, ...sized(BODY)]),
].flat();

interface HashExports {
  readonly hash: (state: bigint, length: number) => bigint;
  readonly memory: { readonly buffer: ArrayBuffer };
}

/** The part of the API used here. Its types otherwise come only with the DOM's. */
declare const WebAssembly: {
  Module: new (bytes: Uint8Array) => object;
  Instance: new (module: object) => { exports: HashExports };
};

/** Compiled on first use. Links between our own programs need no checksums. */
let compiled: { readonly hash: HashExports['hash']; readonly page: Uint8Array } | undefined;

function compile(): NonNullable<typeof compiled> {
  const { exports } = new WebAssembly.Instance(new WebAssembly.Module(Uint8Array.from(MODULE)));
  return { hash: exports.hash, page: new Uint8Array(exports.memory.buffer) };
}

export function checksum(bytes: Uint8Array): bigint {
  const { hash, page } = (compiled ??= compile());
  let state = OFFSET_BASIS;
  for (let at = 0; at < bytes.length; at += page.length) {
    const slice = bytes.length <= page.length ? bytes : bytes.subarray(at, at + page.length);
    page.set(slice);
    state = hash(state, slice.length);
  }
  return BigInt.asUintN(64, state);
}
