#pragma once

// What the examples share: a workload, and ways to check their results.

#include "firmware_stubs/pmi_handler.hpp"
#include "firmware_stubs/startup/image.hpp"

// From count_down.S. A turn is two instructions, and its branch is taken in all but the last.
// The other two are labels in it.
extern "C" void count_down(std::uint64_t turns);
extern "C" void count_down_branch();
extern "C" void count_down_return();

namespace tracesim::firmware {

inline constexpr u64 instructions_per_turn = 2;

inline constexpr u64 instructions_retired = 0x00c0;
inline constexpr u64 branches_retired = 0x00c4;

inline bool is_loop_branch(u64 from, u64 to)
{
    return from == reinterpret_cast<u64>(count_down_branch) &&
           to == reinterpret_cast<u64>(count_down);
}

inline bool is_loop_return(u64 from)
{
    return from == reinterpret_cast<u64>(count_down_return);
}

inline bool is_in_loop(u64 address)
{
    return address >= reinterpret_cast<u64>(count_down) &&
           address <= reinterpret_cast<u64>(count_down_return);
}

/// Ends the image with the status that test runners take for a skip, unless the CPU has it.
inline void need(bool has_it, const char* feature)
{
    if (!has_it) {
        print_line("skipped: this CPU has no ", feature);
        exit_image(77);
    }
}

inline void must(Error error)
{
    if (error != Error::none) {
        print_line("FAILED: a driver refused: ", describe(error));
        exit_image(1);
    }
}

/// Prints a result, and ends the image with status 1 unless it lies in the range.
inline void expect_between(const char* what, u64 value, u64 least, u64 most)
{
    print_line(what, ": ", value);
    if (value < least || value > most) {
        print_line("FAILED: expected from ", least, " to ", most);
        exit_image(1);
    }
}

inline void expect(const char* what, u64 value, u64 expected)
{
    expect_between(what, value, expected, expected);
}

}  // namespace tracesim::firmware
