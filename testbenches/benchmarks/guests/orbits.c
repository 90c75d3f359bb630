// Moves bodies under each other's gravity, in double precision.

#include <math.h>
#include <stdio.h>

enum { body_count = 64, steps = 1500, axes = 3 };

static double place[body_count][axes];
static double speed[body_count][axes];

static void attract(int one, int other, double time)
{
    double apart[axes];
    double square = 0.01;
    for (int axis = 0; axis < axes; ++axis) {
        apart[axis] = place[other][axis] - place[one][axis];
        square += apart[axis] * apart[axis];
    }
    const double pull = time / (square * sqrt(square));
    for (int axis = 0; axis < axes; ++axis) {
        speed[one][axis] += apart[axis] * pull;
        speed[other][axis] -= apart[axis] * pull;
    }
}

int main(void)
{
    const double time = 0.001;
    for (int n = 0; n < body_count * axes; ++n) {
        place[n / axes][n % axes] = 10 * sin(n * n);
    }
    for (int step = 0; step < steps; ++step) {
        for (int one = 0; one < body_count; ++one) {
            for (int other = 0; other < one; ++other) {
                attract(one, other, time);
            }
        }
        for (int n = 0; n < body_count * axes; ++n) {
            place[n / axes][n % axes] += speed[n / axes][n % axes] * time;
        }
    }
    printf("%f\n", place[0][0]);
    return 0;
}
