/* Runs the self-test where there is a console. On a bare target, call selftest_run yourself. */
#include <stdio.h>

#include "selftest.h"

int main(void)
{
    const long step = selftest_run();
    if (step >= 0) {
        printf("FAILED: step %ld differs from the simulation. See \"Compiling\" in README.md.\n", step);
        return 1;
    }
    printf("Passed: %ld steps have the simulation's bits.\n", (long)selftest_steps());
    return 0;
}
