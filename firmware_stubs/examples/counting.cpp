// Counts the instructions and branches of a loop, on a fixed counter and two general ones.

#include "firmware_stubs/examples/example.hpp"

namespace tracesim::firmware {

int image_main()
{
    constexpr u64 turns = 100'000;

    PmuDriver pmu(hardware(), nullptr);
    need(pmu.capabilities().fixed_counters != 0, "architectural PMU of version 2");
    auto handler = [&] { handle_pmi(hardware(), &pmu, nullptr); };
    on_pmi(handler);

    must(pmu.add({.counter = first_fixed_counter, .select = instructions_retired}));
    must(pmu.add({.counter = 0, .select = instructions_retired}));
    must(pmu.add({.counter = 1, .select = branches_retired}));

    // Only ring 3 is counted. The way there and back cancels out between two runs.
    const auto count = [&](Counter counter, u64 length) {
        const u64 before = pmu.total(counter);
        pmu.resume();
        run_in_user_mode(count_down, length);
        pmu.pause();
        return pmu.total(counter) - before;
    };
    const auto of_loop = [&](Counter counter) {
        return count(counter, turns + 1) - count(counter, 1);
    };

    expect("instructions, fixed counter 0", of_loop(first_fixed_counter),
           turns * instructions_per_turn);
    expect("instructions, counter 0", of_loop(0), turns * instructions_per_turn);
    expect("branches, counter 1", of_loop(1), turns);
    return 0;
}

}  // namespace tracesim::firmware
