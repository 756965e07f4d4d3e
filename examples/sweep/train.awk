# Stands for a training run: gradient descent on (x - 3)², which prints the final loss.
BEGIN {
  for (step = 0; step < steps; step++) x -= rate * 2 * (x - 3)
  printf "%.6f", (x - 3) ^ 2
}
