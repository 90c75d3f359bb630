// How the cost grows with samples, with a run's length, and with code that changes.

#include "testbenches/benchmarks/measuring.hpp"

namespace tracesim::test {
namespace {

constexpr double most_sample_microseconds = 5;
constexpr double slack = 1.1;
constexpr double most_slowdown_by_translating = 1.5;

Words rewriting(long versions, long calls, long places)
{
    return {GUESTS "/rewriter", std::to_string(versions), std::to_string(calls),
            std::to_string(places)};
}

bool grows_in_proportion(const char* what, const Words& once, const Words& tenfold,
                         const Scratch& scratch)
{
    Series brief(tracing, once);
    Series lengthy(tracing, tenfold);
    run_in_turns({&brief, &lengthy}, scratch);
    const double times = lengthy.seconds() / brief.seconds();
    return verdict(fmt::format("Ten times as much {} takes {:.1f} times as long and {:.0f} MB for "
                               "{:.0f} MB, targets a tenth over 10 and over the same",
                               what, times, lengthy.megabytes(), brief.megabytes()),
                   times <= 10 * slack && lengthy.megabytes() <= slack * brief.megabytes());
}

}  // namespace

bool measure_samples(const Scratch& scratch)
{
    const Words command = lua_work(50'000);
    Series few(recording("cycles:pp", "1000003"), command);
    Series many(recording("cycles:pp", "101"), command);
    run_in_turns({&few, &many}, scratch);
    const double microseconds =
        1e6 * (many.seconds() - few.seconds()) /
        (many.number_after("cycles:pp: ") - few.number_after("cycles:pp: "));
    return verdict(fmt::format("A sample adds {:.1f} us, target {} us", microseconds,
                               most_sample_microseconds),
                   microseconds <= most_sample_microseconds);
}

bool measure_growth(const Scratch& scratch)
{
    const bool by_work = grows_in_proportion("lua", lua_work(50'000), lua_work(500'000), scratch);
    // Even the shorter run has more code than the caches of blocks and translations hold.
    constexpr long places = 30'000;
    return grows_in_proportion("new code", rewriting(places, 110, places),
                               rewriting(10 * places, 110, places), scratch) &&
           by_work;
}

bool measure_rewriting(const Scratch& scratch)
{
    fmt::print("{:>17}{:>8}{:>22}\n", "calls a version", "MIPS", "without translating");
    double slowdown = 0;
    for (const long calls : {1, 10, 110, 1'000, 100'000}) {
        const Words command = rewriting(2'000'000 / (calls + 20), calls, 1);
        Series translated(sampling, command);
        Series interpreted(with_option(sampling, "--set=sim.translate=false"), command);
        run_in_turns({&translated, &interpreted}, scratch);
        const double millions = translated.number_after(") from ") / 1e6;
        fmt::print("{:17}{:8.0f}{:22.0f}\n", calls, millions / translated.seconds(),
                   millions / interpreted.seconds());
        slowdown = std::max(slowdown, translated.seconds() / interpreted.seconds());
    }
    return verdict(fmt::format("\nTranslating takes at worst {:.2f} times as long, target {}",
                               slowdown, most_slowdown_by_translating),
                   slowdown <= most_slowdown_by_translating);
}

}  // namespace tracesim::test
