// PEBS on two counters that share one buffer, which interrupts only when it is nearly full.

#include "firmware_stubs/examples/example.hpp"

namespace tracesim::firmware {
namespace {

constexpr u64 turns = 400'000;

struct Event {
    const char* name;
    u64 select;
    u64 period;
    u64 per_turn;
};

class Tally final : public SampleSink {
public:
    void sample(const Sample& sample) override
    {
        ++samples[sample.counter];
        outside_loop += is_in_loop(sample.record->eventing_ip) ? 0 : 1;
    }
    void lost(Counter counter) override { ++collisions[counter]; }

    std::array<u64, 2> samples{};
    std::array<u64, 2> collisions{};
    u64 outside_loop = 0;
};

/// Before Extended PEBS, the big cores have another unit mask for the precise event.
u64 precise_branches(const Capabilities& cpu)
{
    return (cpu.pebs_counters & cpu.fixed_counters) != 0 ? branches_retired : 0x04c4;
}

}  // namespace

int image_main()
{
    Tally tally;
    PmuDriver pmu(hardware(), &tally);
    const Capabilities& cpu = pmu.capabilities();
    need((cpu.pebs_counters & 0b11) == 0b11, "PEBS on two counters");
    auto handler = [&] { handle_pmi(hardware(), &pmu, nullptr); };
    on_pmi(handler);

    const std::array<Event, 2> events = {{
        {"samples of instructions", instructions_retired, 2003, instructions_per_turn},
        {"samples of branches", precise_branches(cpu), 1637, 1},
    }};
    must(pmu.use_buffer({.size = 16 << 10}, BufferMode::interrupting));
    for (Counter counter = 0; counter < events.size(); ++counter) {
        must(pmu.add({.counter = counter,
                      .select = events[counter].select,
                      .mode = Mode::pebs_auto_reload,
                      .period = events[counter].period,
                      .batch = true}));
    }
    pmu.resume();
    run_in_user_mode(count_down, turns);
    pmu.pause();

    for (Counter counter = 0; counter < events.size(); ++counter) {
        // The arming delay lengthens each period (PEBS-03), and a collision costs a sample
        // (PEBS-21).
        const auto& [name, select, period, per_turn] = events[counter];
        const u64 total = turns * per_turn;
        const u64 lost = tally.collisions[counter];
        expect_between(name, tally.samples[counter], total / (period + period / 4) - lost,
                       total / period - lost);
        print_line("  lost in collisions: ", lost);
    }
    expect("records outside the loop", tally.outside_loop, 0);

    // The threshold leaves a few records' room for the PMI's skid.
    const u64 capacity = pmu.debug_store().pebs().layout().capacity;
    const u64 records = tally.samples[0] + tally.samples[1] + tally.collisions[0];
    expect_between("interrupts", pmi_count(), records / capacity - 1, records / (capacity / 2));
    return 0;
}

}  // namespace tracesim::firmware
