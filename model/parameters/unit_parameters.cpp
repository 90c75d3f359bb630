#include "model/parameters/parameter.hpp"

#include <array>

namespace tracesim::model {
namespace {

constexpr u64 longest_delay = 1'000'000;

constexpr auto unit_rows = std::to_array<Parameter>({
    {
        .name = "bts.record_cycles",
        .type = ParameterType::delay,
        .unit = "cycles",
        .maximum = longest_delay,
        .default_value = "100",
        .ideal_value = "0",
        .meaning = "How long storing one BTS record stalls the core",
        .provenance = Provenance::guessed,
        .source = "no figure is published; the manual warns of a severe slowdown",
    },
    {
        .name = "pebs.load_tag_gap",
        .type = ParameterType::delay,
        .unit = "loads",
        .maximum = longest_delay,
        .default_value = "0..6",
        .ideal_value = "0",
        .meaning = "How many slow loads the load-latency event passes over before it tags one",
        .provenance = Provenance::guessed,
        .source = "PEBS-44 says only that loads are tagged at random",
    },
    {
        .name = "pmu.counters_at_reset",
        .type = ParameterType::choice,
        .choices = "zero|junk",
        .default_value = "zero",
        .ideal_value = "zero",
        .meaning = "What the counters hold after a reset; junk also comes with an INIT",
        .provenance = Provenance::documented,
        .source = "PMU-07",
    },
    {
        .name = "pebs.arm_delay",
        .type = ParameterType::delay,
        .unit = "cycles",
        .maximum = longest_delay,
        .default_value = "12",
        .ideal_value = "0",
        .meaning = "Time from a counter's overflow (A) until its assist is armed (B)",
        .provenance = Provenance::guessed,
        .source = "PEBS-03: no figure is published, but it can span several events",
    },
    {
        .name = "pebs.assist_cycles",
        .type = ParameterType::delay,
        .unit = "cycles",
        .maximum = longest_delay,
        .default_value = "750",
        .ideal_value = "0",
        .meaning = "How long the assist that writes one record stalls the core",
        .provenance = Provenance::measured,
        .source = "200 to 300 ns a record (Akiyama and Hirofuchi, 2017), taken at 3 GHz",
    },
    {
        .name = "pebs.reload_at",
        .type = ParameterType::choice,
        .choices = "C|A",
        .default_value = "C",
        .meaning = "The step that reloads a PEBS counter; A is a what-if",
        .provenance = Provenance::documented,
        .source = "PEBS-05",
    },
    {
        .name = "pebs.wrap",
        .type = ParameterType::boolean,
        .default_value = "false",
        .meaning = "Whether a full PEBS buffer starts again at its base; true is a what-if",
        .provenance = Provenance::documented,
        .source = "DS-18",
    },
    {
        .name = "pmi.skid",
        .type = ParameterType::delay,
        .unit = "cycles",
        .maximum = longest_delay,
        .default_value = "36",
        .ideal_value = "0",
        .meaning = "Time from the request for a PMI until its delivery",
        .provenance = Provenance::guessed,
        .source = "PMU-46 states no bound; rr allows for 100 to 125 conditional branches",
    },
    {
        .name = "pmu.phase",
        .type = ParameterType::integer,
        .unit = "events",
        .maximum = longest_delay,
        .default_value = "0",
        .meaning = "How many of its first events pmu.phase_counter misses, as if it began later",
        .provenance = Provenance::guessed,
        .source = "nothing ties the overflows of two counters together",
    },
    {
        .name = "pmu.phase_counter",
        .type = ParameterType::choice,
        .choices = "pmc0|pmc1|pmc2|pmc3|pmc4|pmc5|pmc6|pmc7|fixed0|fixed1|fixed2|fixed3",
        .default_value = "pmc0",
        .meaning = "The counter that pmu.phase holds back",
        .provenance = Provenance::guessed,
        .source = "nothing ties the overflows of two counters together",
    },
    {
        .name = "pmu.events_per_cycle",
        .type = ParameterType::integer,
        .unit = "events",
        .minimum = 1,
        .maximum = 255,
        .default_value = "8",
        .meaning = "The highest count that one cycle can show to a counter's CMASK",
        .provenance = Provenance::guessed,
        .source = "four fused pairs of micro-ops; LNX-16 needs it to be below 16",
    },
});

}  // namespace

std::span<const Parameter> unit_parameters()
{
    return unit_rows;
}

}  // namespace tracesim::model
