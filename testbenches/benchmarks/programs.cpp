#include "testbenches/benchmarks/measuring.hpp"

#include <array>
#include <cmath>
#include <random>

namespace tracesim::test {
namespace {

constexpr double longest_start_seconds = 0.3;
constexpr double most_extra_mb = 150;
constexpr double most_trace_cost = 0.25;
constexpr double most_check_cost = 0.1;
constexpr double most_counting_cost = 1.3;

const Words counting{TRACESIM, "stat", "--"};
const Words only_tracing{TRACESIM, "record", "-e", "intel_pt//u", "--"};
const Words cachegrind{"valgrind",
                       "--tool=cachegrind",
                       "--cache-sim=yes",
                       "--branch-sim=yes",
                       "--cachegrind-out-file=/dev/null",
                       "--trace-children=yes"};

struct Workload {
    std::string name;
    Words command;
    bool was_tuned_on = true;
};

std::vector<Workload> all_workloads()
{
    return {
        {"gzip", {"gzip", "-9", "-k", "-f", "text"}},
        {"xz", {"xz", "-1", "-k", "-f", "text"}},
        {"lua", lua_work(150'000)},
        {"sqlite3",
         {"sqlite3", ":memory:",
          "create table t as with recursive c(x) as (select 1 union all select x + 1 from c limit "
          "50000) "
          "select x, x * 7919 % 10007 as y from c; create index i on t(y); "
          "select count(*), sum(a.x) from t a join t b on a.x = b.y;"}},
        {"python3",
         {"/usr/bin/python3", "-c",
          "d = {}\nfor i in range(150000): d[i * 7919 % 5003] = str(i)\nprint(sum(map(len, "
          "d.values())))"}},
        {"pointers", {GUESTS "/pointers"}},
        {"orbits", {GUESTS "/orbits"}},
        {"gcc", {"gcc", "-O2", "-S", "functions.c"}, false},
        {"luajit",
         {"luajit", "-e",
          "local t, s = {}, 0 for i = 1, 1500000 do local k = i * 7919 % 5003 t[k] = {x = i, y = k "
          "/ 3} "
          "s = s + math.sqrt(t[k].x + t[k].y) end print(s)"},
         false},
        {"stencil", {GUESTS "/stencil"}, false},
    };
}

/// One way to run tracesim, and a ratio of times for each program.
struct Mode {
    const char* name;
    Words tool;
    double target;
    double lowest_target = 0;
    std::vector<double> ratios;

    double mean() const
    {
        double logarithms = 0;
        for (const double ratio : ratios) {
            logarithms += std::log(ratio);
        }
        return std::exp(logarithms / static_cast<double>(ratios.size()));
    }

    std::string summary() const
    {
        const auto [lowest, highest] = std::ranges::minmax(ratios);
        return fmt::format("{}: geometric mean {:.2f}, from {:.2f} to {:.2f}; target {}{}", name,
                           mean(), lowest, highest, target,
                           lowest_target == 0 ? ""
                                              : fmt::format(", and none below {}", lowest_target));
    }
};

std::vector<Workload> chosen_workloads;

std::vector<Workload> workloads()
{
    return chosen_workloads.empty() ? all_workloads() : chosen_workloads;
}

/// How much longer a command takes under one tool than under another, as a share.
double cost_of(const Words& tool, const Words& other, const Words& command, const Scratch& scratch)
{
    Series measured(tool, command);
    Series base(other, command);
    run_in_turns({&measured, &base}, scratch);
    return measured.seconds() / base.seconds() - 1;
}

bool measure_group(const std::vector<Workload>& group, const Scratch& scratch)
{
    // The first are cachegrind's time over theirs, and the others their time over that of the
    // first.
    std::array<Mode, 3> speeds{
        {{"Full timing", sampling, 1.1, 0.8},
         {"With PT", tracing, 0.8},
         {"Flat timing", with_option(sampling, "--set=sim.timing=flat"), 3}}};
    std::array<Mode, 3> costs{
        {{"stat", counting, most_counting_cost},
         {"--topdown", with_option(counting, "--topdown"), most_counting_cost},
         {"--truth", with_option(sampling, "--truth"), most_counting_cost}}};
    fmt::print("{:18}{:-^25}{:-^21}{:-^24}{:-^16}\n", "", " seconds ", " x cachegrind ",
               " time over full ", " MB ");
    fmt::print("{:9}{:>9}{:>7}{:>11}{:>7}{:>7}{:>7}{:>7}{:>8}{:>8}{:>8}{:>8}{:>8}\n", "program",
               "millions", "native", "cachegrind", "full", "full", "PT", "flat", "stat", "topdown",
               "truth", "native", "ours");
    double extra_mb = 0;
    for (const Workload& workload : group) {
        const Words& command = workload.command;
        const auto series_of = [&](const std::array<Mode, 3>& modes) {
            return std::array{Series(modes[0].tool, command), Series(modes[1].tool, command),
                              Series(modes[2].tool, command)};
        };
        Series native({}, command);
        Series peer(cachegrind, command);
        std::array ours = series_of(speeds);
        std::array counted = series_of(costs);
        auto& [full, traced, flat] = ours;
        auto& [stat, top_down, truth] = counted;
        run_in_turns({&native, &peer, &full, &traced, &flat, &stat, &top_down, &truth}, scratch);
        fmt::print("{:9}{:9.0f}{:7.2f}{:11.2f}{:7.2f}", workload.name,
                   full.number_after(") from ") / 1e6, native.seconds(), peer.seconds(),
                   full.seconds());
        double megabytes = 0;
        for (std::size_t mode = 0; mode < speeds.size(); ++mode) {
            // By time, since glibc picks other routines for cachegrind's CPU and the counts differ.
            fmt::print("{:7.2f}",
                       speeds[mode].ratios.emplace_back(peer.seconds() / ours[mode].seconds()));
            megabytes = std::max(megabytes, ours[mode].megabytes());
        }
        for (std::size_t mode = 0; mode < costs.size(); ++mode) {
            fmt::print("{:8.2f}",
                       costs[mode].ratios.emplace_back(counted[mode].seconds() / full.seconds()));
        }
        fmt::print("{:8.0f}{:8.0f}\n", native.megabytes(), megabytes);
        std::fflush(stdout);
        extra_mb = std::max(extra_mb, megabytes - native.megabytes());
    }
    fmt::print("\n");
    bool met = true;
    for (const Mode& mode : speeds) {
        met &= verdict(mode.summary(), mode.mean() >= mode.target &&
                                           std::ranges::min(mode.ratios) >= mode.lowest_target);
    }
    for (const Mode& mode : costs) {
        met &= verdict(mode.summary(), mode.mean() <= mode.target);
    }
    return verdict(
               fmt::format("Most extra memory {:.0f} MB, target {} MB", extra_mb, most_extra_mb),
               extra_mb <= most_extra_mb) &&
           met;
}

/// Small functions with loops, in C.
std::string functions_in_c()
{
    std::string source;
    for (int n = 1; n <= 4; ++n) {
        source +=
            fmt::format("long f{0}(long* a, long n) {{ long s = 0; for (long i = 0; i < n; ++i) {{ "
                        "if (a[i] % {0} == 1) s += a[i] * i; else a[i] ^= s >> {0}; "
                        "for (int j = 0; j < {0}; ++j) s += a[j] / (i + j + 1); }} return s; }}\n",
                        n);
    }
    return source;
}

}  // namespace

Words lua_work(int turns)
{
    return {"lua5.4", "-e",
            fmt::format("local t, s = {{}}, 0 for i = 1, {} do local k = i * 7919 % 5003 "
                        "t[k] = (t[k] or 0) + i s = s + #tostring(k) end print(s)",
                        turns)};
}

bool choose_program(const std::string& name)
{
    const std::size_t before = chosen_workloads.size();
    std::ranges::copy_if(all_workloads(), std::back_inserter(chosen_workloads),
                         [&](const Workload& each) { return each.name == name; });
    return chosen_workloads.size() > before;
}

/// "text" has words of a made-up language, some far more common than others.
void write_inputs(const Scratch& scratch)
{
    std::mt19937_64 random(1);
    Words vocabulary(4000);
    for (std::string& word : vocabulary) {
        std::generate_n(std::back_inserter(word), 2 + random() % 8,
                        [&] { return static_cast<char>('a' + random() % 26); });
    }
    std::string text;
    while (text.size() < 1'500'000) {
        const std::size_t commonest = 1 + random() % vocabulary.size();
        text += vocabulary[random() % commonest];
        text += random() % 12 == 0 ? '\n' : ' ';
    }
    scratch.write("text", text);
    scratch.write("functions.c", functions_in_c());
}

bool measure_speed(const Scratch& scratch)
{
    bool met = true;
    for (const bool was_tuned_on : {true, false}) {
        std::vector<Workload> group = workloads();
        std::erase_if(group,
                      [&](const Workload& each) { return each.was_tuned_on != was_tuned_on; });
        if (!group.empty()) {
            fmt::print("Programs that the simulator was {}tuned on\n", was_tuned_on ? "" : "not ");
            met &= measure_group(group, scratch);
            std::fflush(stdout);
        }
    }
    return met;
}

bool measure_costs(const Scratch& scratch)
{
    fmt::print("{:9}{:>16}{:>28}\n", "program", "PT over stat", "--check over PEBS and PT");
    double trace_cost = -HUGE_VAL;
    double check_cost = -HUGE_VAL;
    for (const auto& [name, command, was_tuned_on] : workloads()) {
        const double traced = cost_of(only_tracing, counting, command, scratch);
        const double checked = cost_of(with_option(tracing, "--check"), tracing, command, scratch);
        fmt::print("{:9}{:15.0f}%{:27.0f}%\n", name, 100 * traced, 100 * checked);
        std::fflush(stdout);
        trace_cost = std::max(trace_cost, traced);
        check_cost = std::max(check_cost, checked);
    }
    const auto judge = [](const char* what, double cost, double target) {
        return verdict(
            fmt::format("{} costs at most {:.0f}%, target {:.0f}%", what, 100 * cost, 100 * target),
            cost <= target);
    };
    const bool traces_cheaply = judge("\nPT", trace_cost, most_trace_cost);
    return judge("--check", check_cost, most_check_cost) && traces_cheaply;
}

bool measure_processors(const Scratch& scratch)
{
    constexpr double most_slowdown = 1.3;
    const Words four{"sh", "-c", "for n in 1 2 3 4; do gzip -c text >/dev/null & done; wait"};
    const double slowdown = 1 + cost_of(with_option(sampling, "--smp=4"), sampling, four, scratch);
    return verdict(fmt::format("Four busy processors take {:.2f} times as long as one, target {}",
                               slowdown, most_slowdown),
                   slowdown <= most_slowdown);
}

bool measure_start(const Scratch& scratch)
{
    Series start(sampling, {"true"});
    for (int round = 0; round < 9; ++round) {
        start.run(scratch);
    }
    return verdict(fmt::format("Recording `true` {:.3f} s, target {} s", start.seconds(),
                               longest_start_seconds),
                   start.seconds() < longest_start_seconds);
}

}  // namespace tracesim::test
