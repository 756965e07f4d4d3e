// capdag run newton.mjs NUMBER…: square roots. Each guess goes round until it stops improving.
import { farm, feedback, pipeline, sink, source } from 'capdag/flow';

function* guesses() {
  for (const word of process.argv.slice(2)) {
    const square = Number(word);
    if (!(square > 0 && square < Infinity)) throw new Error(`${word} is no number above 0`);
    yield { square, root: Math.max(square, 1), rounds: 0 };
  }
}

function improve({ square, root, rounds }) {
  const next = (root + square / root) / 2;
  return { square, root: Math.min(root, next), rounds: rounds + 1, isFinal: next >= root };
}

function route(guess, ctx) {
  return guess.isFinal ? ctx.send(guess) : ctx.feedback(guess);
}

function show({ square, root, rounds }) {
  console.log(`sqrt(${square}) = ${root} after ${rounds} rounds`);
}

export default pipeline(
  source(guesses),
  feedback(farm(improve, { workers: 2, collector: route })),
  sink(show),
);
