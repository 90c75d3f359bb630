#pragma once

#include "testbenches/support/command.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>

namespace tracesim::test {

using Words = std::vector<std::string>;

inline constexpr int rounds = 3;

/// The runs of one command under one tool.
class Series {
public:
    Series(Words tool, const Words& command) : command_(std::move(tool))
    {
        command_.insert(command_.end(), command.begin(), command.end());
    }

    void run(const Scratch& scratch)
    {
        const auto start = std::chrono::steady_clock::now();
        last_ = scratch.run(command_);
        seconds_.push_back(
            std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
        std::ranges::sort(seconds_);
        cpu_seconds_.push_back(last_.cpu_seconds);
        std::ranges::sort(cpu_seconds_);
        if (last_.status != 0) {
            throw std::runtime_error(fmt::format(
                "{} ended with status {}:\n{}", fmt::join(command_, " "), last_.status, last_.err));
        }
    }

    double seconds() const { return seconds_[seconds_.size() / 2]; }
    double cpu_seconds() const { return cpu_seconds_[cpu_seconds_.size() / 2]; }
    double megabytes() const { return static_cast<double>(last_.peak_kib) * 1024 / 1e6; }

    /// What the tool printed after `label`.
    double number_after(std::string_view label) const
    {
        std::string rest = last_.err.substr(last_.err.find(label)).substr(label.size());
        std::erase(rest, ',');
        return std::stod(rest);
    }

private:
    Words command_;
    std::vector<double> seconds_;
    std::vector<double> cpu_seconds_;
    Result last_;
};

inline void run_in_turns(std::initializer_list<Series*> all, const Scratch& scratch)
{
    for (int round = 0; round < rounds; ++round) {
        for (Series* const series : all) {
            series->run(scratch);
        }
    }
}

inline Words recording(const std::string& events, const std::string& period = "10007")
{
    return {TRACESIM, "record", "-e", events, "-c", period, "--"};
}

inline const Words sampling = recording("cycles:pp");
inline const Words tracing = recording("cycles:pp,intel_pt//u");

inline Words with_option(Words tool, const char* option)
{
    tool.insert(tool.end() - 1, option);
    return tool;
}

inline bool verdict(const std::string& line, bool met)
{
    fmt::print("{}: {}\n", line, met ? "met" : "MISSED");
    return met;
}

// Each prints its figures, and returns whether they meet their targets. The folder has the files of
// `write_inputs`.

// programs.cpp
/// Adds it to those that the tables are limited to. False if there is no such program.
bool choose_program(const std::string& name);
Words lua_work(int turns);
void write_inputs(const Scratch& scratch);
bool measure_speed(const Scratch& scratch);
bool measure_costs(const Scratch& scratch);
bool measure_processors(const Scratch& scratch);
bool measure_start(const Scratch& scratch);

// growth.cpp
bool measure_samples(const Scratch& scratch);
bool measure_growth(const Scratch& scratch);
bool measure_rewriting(const Scratch& scratch);

// sizes.cpp
bool measure_sizes(const Scratch& scratch);

// scenarios.cpp
bool measure_stub(const Scratch& scratch);
bool measure_lessons(const Scratch& scratch);
bool measure_page(const Scratch& scratch);

// boot.cpp
bool measure_boot(const Scratch& scratch);

// workers.cpp
bool measure_workers(const Scratch& scratch);

// library.cpp
bool measure_library(const Scratch& scratch);

}  // namespace tracesim::test
