// Usage: benchmark [PART|PROGRAM]...
// Measures speed and memory against their targets, by the method of docs/accuracy.md. Exits with
// 1 if one is missed.

#include "testbenches/benchmarks/measuring.hpp"

#include <map>

int main(int argc, char** argv)
{
    using namespace tracesim::test;
    const std::map<std::string, bool (*)(const Scratch&)> parts{{"speed", measure_speed},
                                                                {"boot", measure_boot},
                                                                {"costs", measure_costs},
                                                                {"start", measure_start},
                                                                {"processors", measure_processors},
                                                                {"growth", measure_growth},
                                                                {"stub", measure_stub},
                                                                {"lessons", measure_lessons},
                                                                {"page", measure_page},
                                                                {"library", measure_library},
                                                                {"workers", measure_workers},
                                                                {"samples", measure_samples},
                                                                {"rewriting", measure_rewriting},
                                                                {"sizes", measure_sizes}};
    try {
        Words names;
        std::ranges::transform(parts, std::back_inserter(names),
                               [](const auto& part) { return part.first; });
        Words chosen(argv + 1, argv + argc);
        std::erase_if(chosen, choose_program);
        chosen = chosen.empty() ? names : chosen;
        if (!std::ranges::all_of(chosen,
                                 [&](const std::string& name) { return parts.contains(name); })) {
            throw std::runtime_error(fmt::format("the parts are {}", fmt::join(names, ", ")));
        }
        const Scratch scratch;
        write_inputs(scratch);
        bool all_met = true;
        for (const std::string& name : chosen) {
            all_met &= parts.at(name)(scratch);
            std::fflush(stdout);
        }
        return all_met ? 0 : 1;
    } catch (const std::exception& error) {
        std::fprintf(stderr, "benchmark: %s\n", error.what());
        return 2;
    }
}
