// Spreads heat over a plate, in loops that the compiler turns into AVX2 and FMA.

#include <stdio.h>

enum { side = 256, steps = 2000 };

static float plates[2][side][side];

static void spread(float (*restrict after)[side], float (*restrict before)[side])
{
    for (int row = 1; row < side - 1; ++row) {
        for (int column = 1; column < side - 1; ++column) {
            after[row][column] = 0.6F * before[row][column] +
                                 0.1F * (before[row - 1][column] + before[row + 1][column] +
                                         before[row][column - 1] + before[row][column + 1]);
        }
    }
}

int main(void)
{
    for (int row = 0; row < side; ++row) {
        for (int column = 0; column < side; ++column) {
            plates[0][row][column] = plates[1][row][column] = (float)(1 + row * column % 97);
        }
    }
    for (int step = 0; step < steps; ++step) {
        spread(plates[1 - step % 2], plates[step % 2]);
    }
    printf("%f\n", plates[0][side / 2][side / 2]);
    return 0;
}
