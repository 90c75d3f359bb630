#include "testbenches/benchmarks/measuring.hpp"

namespace tracesim::test {
namespace {

constexpr double least_share_of_gain = 0.9;

constexpr std::string_view study = R"(seeds = 24
[fixed]
program = "shuf -i 1-30000"
events = "cycles:pp"
period = 10007
)";

Series script(const std::string& text)
{
    return {{"bash", "-ec"}, {text, TRACESIM}};
}

}  // namespace

// The independent processes run the very commands of the study's points.
bool measure_workers(const Scratch& scratch)
{
    scratch.write("study.toml", study);
    script(R"("$0" sweep -n study.toml -o none >points; split -n r/2 -d points half)").run(scratch);
    Series one_worker = script(R"(rm -rf out; "$0" sweep study.toml -o out -j 1)");
    Series two_workers = script(R"(rm -rf out; "$0" sweep study.toml -o out -j 2)");
    Series one_process = script("bash -e points");
    Series two_processes = script("bash -e half00 & bash -e half01; wait $!");
    for (int round = 0; round < rounds; ++round) {
        for (Series* const series : {&one_worker, &two_workers, &one_process, &two_processes}) {
            series->run(scratch);
        }
    }
    const double gain = one_worker.seconds() / two_workers.seconds();
    const double possible = one_process.seconds() / two_processes.seconds();
    return verdict(fmt::format("Two workers gain {:.2f} and two independent processes {:.2f}: a "
                               "share of {:.2f}, target {}",
                               gain, possible, gain / possible, least_share_of_gain),
                   gain / possible >= least_share_of_gain);
}

}  // namespace tracesim::test
